"""Finding the files that plant.toml and the labels name."""

import glob
import os
import re
from pathlib import Path


def natural_order(path: Path) -> list[str | int]:
    """
    >>> [p.name for p in sorted(map(Path, ["c10.csv", "c9.csv"]), key=natural_order)]
    ['c9.csv', 'c10.csv']
    """
    parts = re.split(r"([0-9]+)", str(path).casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)]


def is_hidden(path: Path) -> bool:
    """Operating systems and open spreadsheets leave such files beside the real ones."""
    return path.name.startswith((".", "~$"))


def find_files(folder: Path, name: str) -> list[Path]:
    """What a path or a wildcard pattern stands for, also as it would be typed on Windows."""
    text = os.path.expanduser(name.strip().replace("\\", "/"))  # noqa: PTH111
    if os.path.exists(folder / text):  # noqa: PTH110
        return [(folder / text).resolve()]
    any_case = re.sub("[a-zA-Z]", lambda m: f"[{m[0]}{m[0].swapcase()}]", text.replace("[", "[[]"))
    for pattern in (text, any_case):
        found = [folder / p for p in glob.glob(pattern, root_dir=folder, recursive=True)]  # noqa: PTH207
        if visible := [path.resolve() for path in found if not is_hidden(path)]:
            return sorted(visible, key=natural_order)
    return []
