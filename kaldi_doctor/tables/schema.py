"""The one description of each table, which checking, repair and filtering all follow."""

import re
from typing import Literal, NamedTuple

Space = Literal["utterance", "speaker", "recording"]
Role = Literal["essential", "derived", "cache", "descriptive", "side"]


class Spec(NamedTuple):
    space: Space
    """What the keys name. Without `segments`, each utterance is its own recording."""
    role: Role
    """An utterance cannot do without an `essential` line. `derived` tables and caches can be made again. Kaldi
    validates `descriptive` tables, and does not know `side` tables."""
    form: str
    fields: int | None = None
    """How many fields each line has, where that is fixed."""


KNOWN: dict[str, Spec] = {
    "utt2spk": Spec("utterance", "essential", "<utterance> <speaker>", 2),
    "spk2utt": Spec("speaker", "derived", "<speaker> <utterance>..."),
    "text": Spec("utterance", "essential", "<utterance> <word>..."),
    "segments": Spec("utterance", "essential", "<utterance> <recording> <start> <end>", 4),
    "wav.scp": Spec("recording", "essential", "<recording> <file or command |>"),
    "images.scp": Spec("utterance", "essential", "<utterance> <file>"),
    "feats.scp": Spec("utterance", "essential", "<utterance> <archive:offset>"),
    "cmvn.scp": Spec("speaker", "derived", "<speaker> <archive:offset>"),
    "vad.scp": Spec("utterance", "derived", "<utterance> <archive:offset>"),
    "utt2dur": Spec("utterance", "cache", "<utterance> <seconds>", 2),
    "utt2num_frames": Spec("utterance", "cache", "<utterance> <frames>", 2),
    "reco2dur": Spec("recording", "cache", "<recording> <seconds>", 2),
    "reco2file_and_channel": Spec("recording", "descriptive", "<recording> <file> <A or B>", 3),
    "spk2gender": Spec("speaker", "descriptive", "<speaker> <m or f>", 2),
    "spk2warp": Spec("speaker", "descriptive", "<speaker> <factor>", 2),
    "utt2warp": Spec("utterance", "descriptive", "<utterance> <factor>", 2),
    "utt2lang": Spec("utterance", "descriptive", "<utterance> <language>"),
    "utt2uniq": Spec("utterance", "descriptive", "<utterance> <original utterance>"),
}

_SIDE_TABLE = re.compile(r"(utt2|spk2|reco2|text[._]).+|[^.].*\.scp")
# Copies that people and editors leave beside a table are theirs to keep as they are.
_SPARE_COPY = re.compile(
    r".*(~|[._-](bak|bk|bkp|backup|old|orig|original|tmp|temp|save|swp|copy|gz|bz2|xz|zip|zst|ark|npy|pkl)\d*)",
    re.IGNORECASE,
)


def may_be_side_table(name: str, guess: bool) -> bool:
    if not guess and not re.fullmatch(r"(utt|spk|reco)2\w+", name):
        return False
    return name not in KNOWN and bool(_SIDE_TABLE.fullmatch(name)) and not is_spare_copy(name)


def is_spare_copy(name: str) -> bool:
    stem = name.partition(".")[0]
    return bool(_SPARE_COPY.fullmatch(name)) or not stem or (stem in KNOWN and stem != "text")


def spaces_by_likelihood(name: str) -> list[Space]:
    """The name of a side table decides between key spaces that fit its keys equally well."""
    if name.startswith("spk2"):
        return ["speaker", "utterance", "recording"]
    if name.startswith("reco2"):
        return ["recording", "utterance", "speaker"]
    return ["utterance", "recording", "speaker"]
