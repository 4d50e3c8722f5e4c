"""The kaldi-doctor commands that hints offer for a directory."""

from kaldi_doctor.core.hints import Word
from kaldi_doctor.lengths.directory_media import DirectoryMedia
from kaldi_doctor.media.settings import LEVELS, Level
from kaldi_doctor.profiles.kaldi import KALDI


def doctor_command(media: DirectoryMedia, name: str, *arguments: Word, at_least: Level | None = None) -> list[Word]:
    """With `at_least`, the command opens audio and features as deeply, and with the same config, as the finding did."""
    words: list[Word] = ["kaldi-doctor", name, media.data.path, *arguments]
    if media.profile.basis.kind == "named" or media.profile.name != KALDI.name:
        words += ["--toolkit", media.profile.name]
    if at_least:
        level = max(media.settings.level, at_least, key=LEVELS.index)
        if (name, level) != ("check", "headers"):
            words += ["--level", level]
        if media.settings.feat_config:
            words += ["--feat-config", media.settings.feat_config]
    return words
