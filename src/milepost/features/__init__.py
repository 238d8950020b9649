"""One folder a feature. Nothing outside imports one: milepost.plugins finds them. See docs/contributing.md."""
