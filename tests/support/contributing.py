"""The examples of docs/contributing.md."""

import re
import tomllib
from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs" / "contributing.md").read_text()


def example(holding, language="python"):
    return next(b for b in re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL) if holding in b)


def write_files(folder, name):
    for text, path in re.findall(rf"```python\n(# ({name}\S*\.py)\n.*?)```", PAGE, re.DOTALL):
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(text)


def install(folder, name):
    """As pip would leave it, with the entry point that the page shows."""
    write_files(folder, name)
    ((group, points),) = tomllib.loads(example(name, "toml"))["project"]["entry-points"].items()
    (facts := folder / f"{name}-1.dist-info").mkdir()
    (facts / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
    (facts / "entry_points.txt").write_text(f"[{group}]\n{name} = {points[name]}\n")
