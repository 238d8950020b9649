"""The files that a recipient reads of, and does not get."""

from __future__ import annotations

from milepost.events import RunStopped
from milepost.proof import file_roles


def unshared(stored: RunStopped, shown: RunStopped, goal: str) -> list[str]:
    """Each is called as the answer or the goal calls it after the filter, so that no new name leaves."""
    said = f"{goal}\n{shown.answer}"
    leaving = set(map(file_roles.name, shown.files))
    names = []
    for path in sorted(set(stored.files) - set(shown.files)):
        name = file_roles.name(path)
        if name in said and file_roles.named_in(said, path):
            # A bare name may mean a file that does leave, from another folder.
            names += [path] if path != name and path in said else [name] * (name not in leaving)
    return list(dict.fromkeys(names))
