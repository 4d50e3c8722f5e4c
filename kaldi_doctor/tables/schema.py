"""The one description of each table, which checking, repair and filtering all follow."""

import math
import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from kaldi_doctor.core.findings import Space

Role = Literal["essential", "derived", "cache", "descriptive", "side"]
MediaKind = Literal["audio", "matrix", "statistics", "vector"]


class Values(NamedTuple):
    """What the last field of each line may be: one of some words, or else a number between two bounds."""

    described: str
    words: tuple[str, ...] = ()
    other_spellings: Mapping[str, str] = {}
    """In lower case, each with the word that it plainly means."""
    above: float = 0
    below: float = math.inf
    whole: bool = False


class Spec(NamedTuple):
    space: Space
    """What the keys name. Without `segments`, each utterance is its own recording."""
    role: Role
    """An utterance cannot do without an `essential` line. `derived` tables and caches can be made again. Kaldi
    validates `descriptive` tables, and does not know `side` tables."""
    form: str
    fields: int | None = None
    """How many fields each line has, where that is fixed."""
    values: Values | None = None
    points_at: MediaKind | None = None
    maker: str | None = None
    """The Kaldi script that writes the table, given the directory."""
    inverse: str | None = None
    """The table that holds the same pairs the other way round."""
    is_split: bool = False
    """Whether split_data.sh copies its lines into the split folders."""
    is_often_misnamed: bool = False
    other_names: tuple[str, ...] = ()
    """What people call the file by mistake, besides small misspellings."""
    all_fields_used: bool = False
    """Whether to find every field while the file is read, which saves a second pass."""


_SECONDS = Values("a number of seconds above 0")
_FRAMES = Values("a whole number above 0", whole=True)
_WARP = Values("a factor above 0.5 and below 1.5", above=0.5, below=1.5)
_GENDER = Values("m or f", ("m", "f"), {"m": "m", "f": "f", "male": "m", "female": "f"})
_CHANNEL = Values("channel A or B", ("A", "B", "1"), {"a": "A", "b": "B"})

KNOWN: dict[str, Spec] = {
    "utt2spk": Spec(
        "utterance", "essential", "<utterance> <speaker>", 2, inverse="spk2utt", is_split=True, is_often_misnamed=True
    ),
    "spk2utt": Spec(
        "speaker",
        "derived",
        "<speaker> <utterance>...",
        inverse="utt2spk",
        is_often_misnamed=True,
        all_fields_used=True,
    ),
    "text": Spec(
        "utterance",
        "essential",
        "<utterance> <word>...",
        is_split=True,
        is_often_misnamed=True,
        other_names=("transcript", "transcripts", "transcription", "trans"),
    ),
    "segments": Spec(
        "utterance",
        "essential",
        "<utterance> <recording> <start> <end>",
        4,
        is_split=True,
        is_often_misnamed=True,
        all_fields_used=True,
    ),
    "wav.scp": Spec(
        "recording",
        "essential",
        "<recording> <file or command |>",
        points_at="audio",
        is_split=True,
        is_often_misnamed=True,
        other_names=("wav", "audio.scp"),
    ),
    "images.scp": Spec("utterance", "essential", "<utterance> <file>"),
    "feats.scp": Spec(
        "utterance",
        "essential",
        "<utterance> <archive:offset>",
        points_at="matrix",
        maker="steps/make_mfcc.sh",
        is_split=True,
        is_often_misnamed=True,
    ),
    "cmvn.scp": Spec(
        "speaker",
        "derived",
        "<speaker> <archive:offset>",
        points_at="statistics",
        maker="steps/compute_cmvn_stats.sh",
        is_split=True,
    ),
    "vad.scp": Spec(
        "utterance",
        "derived",
        "<utterance> <archive:offset>",
        points_at="vector",
        maker="steps/compute_vad_decision.sh",
        is_split=True,
    ),
    "utt2dur": Spec("utterance", "cache", "<utterance> <seconds>", 2, _SECONDS, maker="utils/data/get_utt2dur.sh"),
    "utt2num_frames": Spec(
        "utterance", "cache", "<utterance> <frames>", 2, _FRAMES, maker="utils/data/get_utt2num_frames.sh"
    ),
    "reco2dur": Spec("recording", "cache", "<recording> <seconds>", 2, _SECONDS, maker="utils/data/get_reco2dur.sh"),
    "reco2file_and_channel": Spec("recording", "descriptive", "<recording> <file> <A or B>", 3, _CHANNEL),
    "spk2gender": Spec("speaker", "descriptive", "<speaker> <m or f>", 2, _GENDER, is_often_misnamed=True),
    "spk2warp": Spec("speaker", "descriptive", "<speaker> <factor>", 2, _WARP),
    "utt2warp": Spec("utterance", "descriptive", "<utterance> <factor>", 2, _WARP),
    "utt2lang": Spec("utterance", "descriptive", "<utterance> <language>"),
    "utt2uniq": Spec("utterance", "descriptive", "<utterance> <original utterance>"),
}

UTTERANCE_SOURCES = ("feats.scp", "segments", "text", "wav.scp", "utt2num_frames", "utt2dur")
"""The tables that say which utterances there are if utt2spk and spk2utt do not, best first."""
WITHOUT_IDS = ("frame_shift", "feats_type", "feats_dim", "audio_format", "glm", "conf")
"""Files and folders that describe the whole directory, so that a subset needs them as they are."""
REFERENCES = {
    "trials": (0, 1, 2),
    **dict.fromkeys(("rttm", "ref.rttm", "rttm.annotation"), (1,)),
    **dict.fromkeys(("reco2num_spk", "stm", "ctm"), (0,)),
}
"""The files that scoring reads, each with the fields that may hold ids of the directory."""
TRAINING_LISTS = {
    "data.list": {"wav": "wav.scp", "txt": "text"},
    "raw.list": {"wav": "wav.scp", "spk": "utt2spk"},
    "audio_datasets.jsonl": {"source": "wav.scp", "target": "text"},
}
"""The JSON Lines that WeNet, WeSpeaker and FunASR make of the tables and train from, with each field's table."""

_SIDE_TABLE = re.compile(r"(utt2|spk2|reco2|text[._]).+|[^.].*(\.scp|_shape)")
# Full lists, and the copies that people and editors leave beside a table, are theirs to keep as they are.
_SPARE_COPY = re.compile(
    r".*(~|[._-](all|full|complete|unfiltered|bak|bk|bkp|backup|old|orig|original|tmp|temp|save|swp|copy|gz|bz2|xz|zip|zst|ark|npy|pkl)\d*)(\.scp)?",
    re.IGNORECASE,
)


def lists_utterances(name: str) -> bool:
    """As spk2utt and reco2utt do, after each key."""
    return name.endswith("2utt")


def holds_paths(name: str) -> bool:
    """Whether the values are file names or commands, in which every byte and space counts."""
    return name.endswith(".scp")


def has_plain_name(name: str) -> bool:
    """As utt2emo has. A name such as utt2spk_dev or text.lc may also be that of another set's table."""
    return bool(re.fullmatch(r"(utt|spk|reco)2\w+", name)) and not any(name.startswith(f"{known}_") for known in KNOWN)


def may_be_side_table(name: str, guess: bool) -> bool:
    if not guess and not has_plain_name(name):
        return False
    return name not in (*KNOWN, *REFERENCES) and bool(_SIDE_TABLE.fullmatch(name)) and not is_spare_copy(name)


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
