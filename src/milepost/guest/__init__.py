"""Code that runs inside the sandbox, as the package `milepost_guest`. It uses relative imports only."""
