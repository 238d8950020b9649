"""The part of proof that touches files. The host imports `prose` too."""
