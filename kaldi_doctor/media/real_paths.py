"""Follow the symbolic links in many paths, which mostly share their folders."""

import functools
import os


class RealPaths:
    """Gives what `os.path.realpath` gives, and looks at each folder only once."""

    def __init__(self) -> None:
        self._folder = functools.cache(os.path.realpath)

    def __call__(self, path: str) -> str:
        folder, slash, name = path.rpartition("/")
        path = f"{self._folder(folder + slash).rstrip('/')}/{name}"
        return os.path.realpath(path) if name in ("", ".", "..") or os.path.islink(path) else path
