"""The libraries that only the `local` extra installs."""

from importlib.util import find_spec

from milepost.errors import UsageError


def require(*modules: str) -> None:
    if missing := [name for name in modules if find_spec(name) is None]:
        raise UsageError(
            f"The embedded model needs {', '.join(missing)}: run pip install 'milepost[local]', "
            "or choose another model with --model."
        )
