"""The commands that a signature suggests, and the test of whether one can run as it is."""

import os
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from kaldi_doctor.logs.template import Fields

PLACEHOLDERS = {"dir": "DATA_DIR", "new_dir": "NEW_DIR", "lang": "LANG_DIR", "dict": "DICT_DIR", "wanted": "RATE"}
"""The fields that a command can use, each with the word that stands for it in prose while it is unknown."""

_DOCTOR = "kaldi-doctor"
_REPAIRS = (f"{_DOCTOR} fix {{dir}}", f"{_DOCTOR} filter {{dir}}")
_WITH_PROFILE = (f"{_DOCTOR} check {{dir}}", *_REPAIRS)
_PROFILES = {"ESPnet": "espnet", "WeNet": "wenet", "WeSpeaker": "wespeaker", "FunASR": "funasr", "icefall": "lhotse"}
_TABLES = ("utt2spk", "spk2utt", "wav.scp", "text", "feats.scp")
_DICTIONARY_FILES = ("lexicon.txt", "lexiconp.txt", "nonsilence_phones.txt")
MOST_LOST = "most_lost"
"""A field that is set if the log shows that more than half of the utterances have the fault."""


class CommandTemplate(NamedTuple):
    line: str
    """It is split into arguments before the fields are put in, so a field is always exactly one argument."""
    does: str
    """Completes the sentence "This command ..."."""
    when: Callable[[Fields], object] | None = None
    """A test of the fields, if it helps only in some cases."""

    @property
    def names(self) -> list[str]:
        """The fields that it needs."""
        return [word[1:-1] for word in self.line.split() if word.startswith("{")]

    def can_help(self, fields: Fields, recipe: Path | None) -> bool:
        """`fix` and `filter` refuse a data directory without speakers, unless its toolkit needs none."""
        if self.when and not self.when(fields):
            return False
        if recipe is None or "dir" not in fields or not self.line.startswith(_REPAIRS):
            return True
        folder = recipe / fields["dir"]
        needs_none = fields.get("toolkit") in ("WeNet", "FunASR")
        return needs_none or not folder.is_dir() or _has_any(folder, ("utt2spk", "spk2utt", *_DICTIONARY_FILES))

    def described(self, fields: Fields) -> str:
        """A sentence for a command that cannot be offered, in which the user fills in the rest."""
        return f"`{shlex.join(self._arguments(fields))}` {self.does}"

    def runnable(self, fields: Fields, recipe: Path | None) -> list[str] | None:
        """The arguments, or None if the log lacks a field or this machine lacks a file that they name."""
        if recipe is None or not all(name in fields and is_usable(name, fields[name], recipe) for name in self.names):
            return None
        program = self.line.split()[0]
        if program != _DOCTOR and not os.access(recipe / program, os.X_OK):
            return None
        # The paths in wav.scp and feats.scp can be relative to the recipe too, so a longer path would not be enough.
        prefix = [] if recipe.samefile(os.curdir) else ["env", "-C", str(recipe)]
        return prefix + self._arguments(fields)

    def _arguments(self, fields: Fields) -> list[str]:
        known = PLACEHOLDERS | fields
        words = [_never_an_option(known[word[1:-1]]) if word.startswith("{") else word for word in self.line.split()]
        profile = _PROFILES.get(fields.get("toolkit", "")) if self.line.startswith(_WITH_PROFILE) else None
        return [*words, "--toolkit", profile] if profile else words


def check_command(does: str, options: str = "") -> CommandTemplate:
    return CommandTemplate(f"{_DOCTOR} check {{dir}} {options}", does)


def lang_command(does: str) -> CommandTemplate:
    return CommandTemplate(f"{_DOCTOR} check {{lang}}", does)


def fix_command(does: str, options: str = "") -> CommandTemplate:
    return CommandTemplate(f"{_DOCTOR} fix {{dir}} {options}", does)


def drop_command(does: str, options: str = "") -> CommandTemplate:
    """A repair that drops the faulty utterances. `fix` refuses to drop more than half, so then it is not offered."""
    return fix_command(does, options)._replace(when=lambda fields: MOST_LOST not in fields)


def most_lost(kept: str | int, total: str | int) -> Fields:
    return {MOST_LOST: ""} if 2 * float(kept) < float(total) else {}


def filter_command(*codes: str, level: str = "headers") -> CommandTemplate:
    """Copy the directory without the utterances that these rules of `check` find."""
    excluded = " ".join(f"--exclude-code {code}" for code in codes)
    line = f"{_DOCTOR} filter {{dir}} {{new_dir}} --level {level} {excluded}"
    return CommandTemplate(line, "writes a copy of the directory without them")


def with_new_dir(fields: Fields) -> Fields:
    """Add a name for a filtered copy of the data directory."""
    data_dir = Path(fields.get("dir", ""))
    return fields if data_dir.name in ("", "..") else fields | {"new_dir": f"{data_dir}_clean"}


def _has_any(folder: Path, names: tuple[str, ...]) -> bool:
    return any(os.path.isfile(folder / name) for name in names)


def is_usable(name: str, value: str, recipe: Path) -> bool:
    """Whether a command that runs in the recipe's directory can take this value of the field."""
    if name == "dir":
        return _has_any(recipe / value, _TABLES + _DICTIONARY_FILES)  # `check` and `fix` take either
    if name == "dict":
        return _has_any(recipe / value, _DICTIONARY_FILES)
    if name == "new_dir":
        return not os.path.lexists(recipe / value)
    if name == "lang":
        return os.path.isfile(recipe / value / "words.txt")
    return value.isdigit()


def _never_an_option(value: str) -> str:
    return f"./{value}" if value.startswith("-") else value
