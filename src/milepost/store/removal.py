import os
import shutil
from pathlib import Path


def remove_tree(folder: Path) -> None:
    """Remove a folder that a sandbox wrote in, which may have locked parts of it. Links are not followed."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        folder.chmod(0o700)
        for parent, names, _ in os.walk(folder):
            for child in (Path(parent, name) for name in names):
                if not child.is_symlink():
                    child.chmod(0o700)
        shutil.rmtree(folder)
