"""Which part of the utterance ids is likely to name the speaker, for a directory without utt2spk."""

import re
from itertools import takewhile

from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.schema import KNOWN

_PATTERNS = ("^([^-]+)-", "^([^_]+)_", "^(.+)-", "^(.+)_", "^([^-_]+)[-_]")
_SAMPLE = 1000


def likely_speaker_pattern(data: DataDir) -> str | None:
    """The first pattern that fits every id, and gives the speakers of spk2gender and its like, or else a few."""
    ids = list(data.utterances)
    stated = [table.keys for name, spec in KNOWN.items() if spec.space == "speaker" and (table := data.get(name))]
    for pattern in _PATTERNS:
        speakers = [match[1] for match in takewhile(bool, map(re.compile(pattern).match, ids)) if match]
        if len(speakers) == len(ids) and speakers == sorted(speakers):
            names = Column.of(dict.fromkeys(speakers))
            if (stated[0].find(names) >= 0).all() if stated else 1 < len(names) <= len(ids) * 0.7:
                return pattern
    return None


def pattern_of_speakers(data: DataDir) -> str | None:
    """The value of --speakers that gives the speakers that utt2spk has."""
    step = len(data.utterances) // _SAMPLE + 1
    pairs = list(zip(data.utterances[::step], data.speakers.take(data.speaker_of[::step])))
    if all(utterance == speaker for utterance, speaker in pairs):
        return "each"
    fitting = (
        each for each in _PATTERNS if all((match := re.match(each, utt)) and match[1] == spk for utt, spk in pairs)
    )
    return next(fitting, None)
