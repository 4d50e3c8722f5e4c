"""The rules of `stats`."""

from kaldi_doctor.core.rules import Rule

ROWS_LEFT_OUT = Rule(
    "rows-left-out",
    "warning",
    "stats has a row for each utterance that the directory lists, and some of its tables have further ones.",
    effect="they have no row, and are in no total",
    advice="kaldi-doctor check DIR",
)
RULES = (ROWS_LEFT_OUT,)
