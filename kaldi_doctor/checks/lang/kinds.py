"""Tell a dictionary or a lang directory from a data directory by its files."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from kaldi_doctor.core.errors import DoctorError

Kind = Literal["dictionary", "lang"]

PLAIN, WITH_PROBABILITIES, WITH_SILENCE = "lexicon.txt", "lexiconp.txt", "lexiconp_silprob.txt"
LEXICONS = {PLAIN: 0, WITH_PROBABILITIES: 1, WITH_SILENCE: 4}
"""Each with the count of numbers between the word and its phones."""

ONLY_KALDI = "dictionaries and lang directories are Kaldi's"

_OF_DATA = {"utt2spk", "spk2utt", "wav.scp", "feats.scp", "segments"}
_PHONE_LISTS = {"silence_phones.txt", "nonsilence_phones.txt", "optional_silence.txt"}
_OF_LANG = {"L.fst", "L_disambig.fst", "topo", "oov.int"}
_OF_GRAPHS = {"HCLG.fst", "HCLr.fst"}
_OF_OTHER_TOOLKITS = {"tokens.txt", "units.txt"}


@dataclass(frozen=True)
class LangSummary:
    directory: str
    kind: Kind
    words: int
    phones: int
    pronunciations: int | None = None
    """Of a dictionary."""
    has_grammar: bool | None = None
    """Whether a lang directory has a G.fst."""


def kinds_of(path: str | os.PathLike[str]) -> list[Kind]:
    """Empty for a data directory, and for whatever is neither. Some people keep both kinds in one directory."""
    files = set(os.listdir(path)) if Path(path).is_dir() else set()
    if files & _OF_DATA:
        return []
    is_lang = bool(files & _OF_LANG) or ({"words.txt", "phones"} <= files and not files & _OF_GRAPHS)
    kinds: list[Kind] = ["dictionary"] if files & _PHONE_LISTS or (files & LEXICONS.keys() and not is_lang) else []
    if is_lang:
        kinds.append("lang")
    if kinds and not files & {*_PHONE_LISTS, "topo"}:
        if others := files & _OF_OTHER_TOOLKITS:
            raise DoctorError(
                f"{path}: has {min(others)}, as the dictionaries of WeNet and icefall do; "
                "only Kaldi's dictionaries and lang directories can be checked"
            )
        if "lex_ndisambig" in files:
            raise DoctorError(f"{path}: is the scratch directory of prepare_lang.sh; name its first or last argument")
    return kinds
