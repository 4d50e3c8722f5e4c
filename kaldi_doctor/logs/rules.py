"""The rules of `explain`."""

from kaldi_doctor.logs import causes, explain, losses, rerun
from kaldi_doctor.logs.table import SIGNATURES

RULES = (
    causes.UNKNOWN,
    causes.ELSEWHERE,
    causes.FOLDED,
    causes.UNFINISHED,
    explain.UNREADABLE,
    explain.OF_FORECAST,
    losses.EGS_DISCARDED,
    rerun.REPLAYED,
    *(signature.rule for signature in SIGNATURES),
)
