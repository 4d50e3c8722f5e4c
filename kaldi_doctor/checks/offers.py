"""The hints that several checks give."""

import itertools
import os
from pathlib import Path

from kaldi_doctor.core.hints import Hint, Word
from kaldi_doctor.lengths.directory_media import DirectoryMedia
from kaldi_doctor.lengths.offers import doctor_command
from kaldi_doctor.media.settings import Level
from kaldi_doctor.tables.schema import KNOWN


def fix_hint(media: DirectoryMedia, text: str, *options: Word, at_least: Level | None = None) -> Hint:
    return Hint(text, doctor_command(media, "fix", *options, at_least=at_least))


def filter_hint(media: DirectoryMedia, text: str, code: str, *options: Word, at_least: Level | None = None) -> Hint:
    """Offers a copy of the directory without the utterances that a rule finds."""
    copy = clean_copy_of(media.data.path)
    return Hint(text, doctor_command(media, "filter", copy, "--exclude-code", code, *options, at_least=at_least))


def clean_copy_of(directory: Path) -> Path:
    named = directory.resolve() if directory.name in ("", "..") else directory
    return unused_path(Path(f"{named}_clean"))


def unused_path(wanted: Path) -> Path:
    """The path, with a number at its end if that is needed to overwrite nothing."""
    numbered = (Path(f"{wanted}{number}") for number in itertools.count(2))
    return next(path for path in itertools.chain([wanted], numbered) if not os.path.lexists(path))


def maker_hint(media: DirectoryMedia, text: str, name: str) -> Hint:
    """Offers the Kaldi script that writes a table."""
    config = media.settings.feat_config if name == "feats.scp" else None
    options: list[Word] = ["--mfcc-config", config] if config else []
    return Hint(text, [str(KNOWN[name].maker), *options, media.data.path])


def frame_shift_hint(text: str, seconds: float, path: Path) -> Hint:
    return Hint(text, ["sh", "-c", f'echo {seconds:g} >"$0"', path])
