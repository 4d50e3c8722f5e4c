"""Report a path that does not exist, with the likely reason."""

import os
import re
from pathlib import Path

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.wording import quoted
from kaldi_doctor.toolkits.batching.common_rules import LOADER_FILE_MISSING

_WINDOWS_PATH = re.compile(r"^[A-Za-z]:[/\\]|\\")
_PLACEHOLDER = re.compile(r"<[A-Z_]+>")


def existing_path(path: str | os.PathLike[str]) -> Path:
    """A path that the user gave as an input. The command cannot run if it does not exist."""
    if not Path(path).exists():
        raise DoctorError(f"{path}: no such file or directory")
    return Path(path)


def missing_file(path: Path, role: str) -> Finding:
    return LOADER_FILE_MISSING.finding(f"{role} {'is not a file' if path.exists() else 'does not exist'}", file=path)


def why_not_found(path: str) -> tuple[str, str]:
    """The likely reason why a path from a manifest does not exist, and a hint."""
    shown = quoted(path)
    if "\ufeff" in path:
        return f"{shown} holds the file's byte order mark", "save the file as UTF-8 without a byte order mark"
    if placeholder := _PLACEHOLDER.search(path):
        return f"{shown} still holds a placeholder", f"replace {placeholder[0]} with the real folder"
    if _WINDOWS_PATH.search(path):
        return f"{shown} is a Windows path, not found here", "write the paths of this machine, with / between folders"
    if path != path.strip():
        return f"{shown} begins or ends with white space", "remove the white space around the path"
    hint = "correct the paths, restore what they name, or delete the lines"
    if not path.startswith("/"):
        hint += "; relative paths start at the working directory"
    return f"{shown} does not exist", hint
