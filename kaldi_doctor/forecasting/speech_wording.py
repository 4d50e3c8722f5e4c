"""The parts of the speech in words and figures. The terminal, the report, findings and advice all use these."""

import math

from kaldi_doctor.core.wording import unit_for
from kaldi_doctor.forecasting.replay.speech_use import SpeechUse

LOSS_LABELS = {
    "held_out": "held out",
    "skipped": "skipped",
    "too_short": "too short",
    "gaps": "in gaps between chunks",
    "not_drawn": "in no drawn chunk",
    "discarded": "discarded by merging",
}


def loss_shares(speech: SpeechUse) -> str:
    """For example "55% too short, 7% held out", largest first."""
    shares = [(speech.share(getattr(speech, name)), label) for name, label in LOSS_LABELS.items()]
    return ", ".join(f"{share:.0%} {label}" for share, label in sorted(shares, reverse=True) if share >= 0.005)


def speech_amounts(speech: SpeechUse) -> dict[str, str]:
    """Each field of `speech`, and "lost" for all that is not trained on, as text such as "0.17 h".

    All have the unit in which `duration` gives the total, and the parts are rounded so that they add up to it.
    """
    unit, seconds, decimals = unit_for(speech.total * 3600)
    per_hour, scale = 3600 / seconds, 10**decimals
    total = round(round(speech.total * per_hour, decimals) * scale)
    parts = _rounded_to_sum(
        {name: getattr(speech, name) * per_hour * scale for name in ("trained", *LOSS_LABELS)}, total
    )
    steps = {**parts, "total": total, "lost": total - parts["trained"]}
    return {name: f"{count / scale:,.{decimals}f} {unit}" for name, count in steps.items()}


def _rounded_to_sum(parts: dict[str, float], total: int) -> dict[str, int]:
    """Round every part down, then round up those with the largest remainders until the total is reached."""
    rounded = {name: math.floor(part) for name, part in parts.items()}
    by_remainder = sorted(parts, key=lambda name: rounded[name] - parts[name])
    for name in by_remainder[: max(total - sum(rounded.values()), 0)]:
        rounded[name] += 1
    return rounded
