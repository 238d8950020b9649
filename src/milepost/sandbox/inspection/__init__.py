"""How the proxy sees what is sent under `--network ask`, and tells a download from the rest."""
