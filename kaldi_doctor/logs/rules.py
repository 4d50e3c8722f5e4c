"""The rules of `explain`."""

from kaldi_doctor.logs import causes, chain_replay, explain, step_losses
from kaldi_doctor.logs.all_signatures import SIGNATURES

RULES = (
    causes.UNKNOWN,
    causes.ELSEWHERE,
    causes.FOLDED,
    causes.UNFINISHED,
    explain.UNREADABLE,
    explain.OF_FORECAST,
    step_losses.EGS_DISCARDED,
    chain_replay.REPLAYED,
    *(signature.rule() for signature in SIGNATURES),
)
