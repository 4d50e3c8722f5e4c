"""The hints that several checks give."""

import itertools
import os
from pathlib import Path

from kaldi_doctor.core.hints import Hint, Word
from kaldi_doctor.lengths.directory_media import DirectoryMedia
from kaldi_doctor.lengths.offers import doctor_command
from kaldi_doctor.media.settings import Level
from kaldi_doctor.tables.schema import KNOWN

_PLAIN_MFCCS = 13
_DEFAULT_JOBS = 4
"""Of the scripts that make features and voice decisions. They stop if there are fewer speakers than jobs."""


def fix_hint(media: DirectoryMedia, text: str, *options: Word, at_least: Level | None = None) -> Hint:
    return Hint(text, doctor_command(media, "fix", *options, at_least=at_least))


def filter_hint(media: DirectoryMedia, text: str, code: str, *options: Word, at_least: Level | None = None) -> Hint:
    """Offers a copy of the directory without the utterances that a rule finds."""
    copy = clean_copy_of(media.data.path)
    return Hint(text, doctor_command(media, "filter", copy, "--exclude-code", code, *options, at_least=at_least))


def clean_copy_of(directory: Path) -> Path:
    named = directory.resolve() if directory.name in ("", "..") else directory
    return unused_path(Path(f"{named}_clean"))


def unused_path(wanted: Path, ending: str = "") -> Path:
    """The path, with a number before its ending if that is needed to overwrite nothing."""
    paths = (Path(f"{wanted}{number}{ending}") for number in itertools.chain([""], itertools.count(2)))
    return next(path for path in paths if not os.path.lexists(path))


def edit_hint(text: str, script: str, path: Path) -> Hint:
    """Offers a Perl script that edits a table, and keeps the table as it was under a name that is still free."""
    copy = unused_path(Path(f"{path}.bak"))
    return Hint(f"{text}, keeping a copy as {copy.name}", ["perl", f"-i{copy.suffix}", "-pe", script, path])


def maker_hint(media: DirectoryMedia, text: str, name: str) -> Hint:
    """Offers the Kaldi script that writes a table, unless it would make features of another kind than the present."""
    options: list[Word] = []
    if name == "feats.scp":
        config = media.settings.feat_config
        if config and "mfcc" in Path(config).name:
            options += ["--mfcc-config", config]
        elif config or media.feature_dimension not in (None, _PLAIN_MFCCS):
            return Hint(f"{text}, with the script and the config that your recipe uses")
    if KNOWN[name].points_at in ("matrix", "vector") and 0 < len(media.data.speakers) < _DEFAULT_JOBS:
        options += ["--nj", str(len(media.data.speakers))]
    return Hint(text, [str(KNOWN[name].maker), *options, media.data.path])


def frame_shift_hint(text: str, seconds: float, path: Path) -> Hint:
    return Hint(text, ["sh", "-c", f'echo {seconds:g} >"$0"', path])
