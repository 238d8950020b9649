"""Prompt templates, from here and from each feature's prompts folder.

A file of the same name in the user's prompts folder replaces a built-in one.
"""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from milepost import plugins
from milepost.config import paths
from milepost.errors import UsageError
from milepost.messages import coded

if TYPE_CHECKING:
    import jinja2


def render(name: str, /, *, folder: str | None = None, **values: Any) -> str:
    """Fill in a template. Values are inserted as text and never evaluated."""
    import jinja2

    file = name if name.endswith(".md") else f"{name}.md"
    try:
        return _environment(folder, paths.home()).get_template(file).render(values).strip()
    except jinja2.TemplateError as error:
        raise UsageError(coded("config.broken_prompt", file=file, cause=error)) from error


@cache
def _environment(folder: str | None, home: Path) -> "jinja2.Environment":
    import jinja2

    class Compiled(jinja2.FileSystemBytecodeCache):
        """Spares each start the compiling of its templates. A cache that cannot be used is no fault."""

        def load_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
            with suppress(Exception):  # Unpickling a damaged file can raise anything.
                super().load_bytecode(bucket)

        def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
            with suppress(OSError):
                Path(self.directory).mkdir(parents=True, exist_ok=True)
                super().dump_bytecode(bucket)

    folders = [
        *([Path(folder)] if folder else []),
        home / "prompts",
        Path(__file__).parent,
        *plugins.paths("prompts"),
    ]
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(folders),
        bytecode_cache=Compiled(str(paths.cache() / "templates")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
