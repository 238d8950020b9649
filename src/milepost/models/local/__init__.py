"""The embedded model: llama.cpp in this process, with no key and no server."""
