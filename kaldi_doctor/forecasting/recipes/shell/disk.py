"""The real files under a recipe's directory. They are only ever read."""

import os
from pathlib import Path

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.forecasting.recipes.shell.limits import LARGEST_FILE
from kaldi_doctor.forecasting.recipes.shell.parser import parse_script
from kaldi_doctor.forecasting.recipes.shell.syntax import Node
from kaldi_doctor.forecasting.recipes.shell.values import Place

_BOM = "\ufeff"


class RecipeDisk:
    def __init__(self, root: Path) -> None:
        self.root = os.path.abspath(root)
        self._given_root = root
        self.windows_scripts: dict[str, str] = {}
        """The scripts that bash could not run as they are saved, each with what it has."""
        self._scripts: dict[str, Node] = {}

    def name(self, path: str) -> str:
        """An absolute path as the user would write it."""
        inner = os.path.relpath(path, self.root)
        return path if inner.startswith("..") else os.path.normpath(self._given_root / inner)

    def text(self, path: str) -> str | None:
        """None unless it is a small regular file, for a device or a named pipe might never end."""
        try:
            if not os.path.isfile(path) or path.startswith(("/proc/", "/sys/")) or os.stat(path).st_size > LARGEST_FILE:
                return None
            return Path(path).read_bytes().decode(errors="surrogateescape")
        except OSError:
            return None

    def script(self, path: str) -> Node | None:
        """None if there is no such file."""
        if path not in self._scripts and os.path.isfile(path):
            name, text = self.name(path), self.text(path)
            if text is None:
                raise DoctorError(f"{name}: cannot be read, or passes the limit of {LARGEST_FILE >> 20} MiB")
            if "\0" in text:
                raise DoctorError(f"{name}: holds NUL bytes, so it is binary or UTF-16; bash needs a script in UTF-8")
            if "\r" in text.rstrip() and "\n" not in text.rstrip():
                raise DoctorError(f"{name}: its lines end in CR alone, so bash takes it for one line; save it with LF")
            text = text[:-1] + "\r\n" if text.endswith("\r") else text
            if "\r\n" in text or text.startswith(_BOM):
                self.windows_scripts[name] = "CRLF line ends" if "\r\n" in text else "a byte-order mark (BOM)"
            self._scripts[path] = parse_script(text.removeprefix(_BOM).replace("\r\n", "\n"), Place(name, 1))
        return self._scripts.get(path)
