"""What only the samples show: silence, clipping and copies."""

from collections.abc import Iterator

import numpy as np

from kaldi_doctor.checks.detector import DirectoryDetector
from kaldi_doctor.checks.offers import filter_hint
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.checks.tables.same_audio import AUDIO_REPEATED, repeated_audio
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.media.readings import AudioReadings
from kaldi_doctor.tables.arrays import Flags, Ints

AUDIO_SILENT = Rule(
    "audio-silent",
    "warning",
    "Audio is digital silence from start to end.",
    effect="its transcript is trained on frames that hold no speech",
    advice="check the channel and the source, or leave it out",
)
AUDIO_CLIPPED = Rule(
    "audio-clipped",
    "warning",
    "At least 5% of the samples of some audio are stuck at full scale, or 4% at a lower peak after it was turned down.",
    effect="the features are distorted; clipping this heavy can also mean a wrong byte order or encoding",
    advice="listen to it; lower the gain in the pipe, or leave it out",
)

_DITHER_SWING = 4
"""sox dithers silence by a step or two either way."""
_CLIPPED_SHARE = 0.05
_FLATTENED_SHARE = 0.04
_FLATTENED_SWING = 400
"""In fainter audio, many samples are as good as equal by chance."""


def check_sound(subject: Subject) -> Iterator[Finding]:
    scp, audio = subject.audio, subject.measured.audio
    if not scp or not audio or not (heard := (audio.swing >= 0) & (audio.fault == 0)).any():
        return

    def or_leave_out(first: str, rule: Rule) -> Hint:
        return filter_hint(subject.measured, f"{first}, or leave those utterances out", rule.code, at_least="full")

    def swing_of(row: int) -> str:
        return f"the {audio.samples[row]:,} samples of {scp.name(row)} differ by at most {audio.swing[row]}"

    def share_of(row: int) -> str:
        if at_full_scale[row]:
            return f"{audio.clipped[row] / audio.samples[row]:.0%} of {scp.name(row)} is at full scale"
        return f"{audio.flattened[row] / audio.samples[row]:.0%} of {scp.name(row)} is stuck at its own peak"

    silent, hint = heard & (audio.swing <= _DITHER_SWING), or_leave_out("check the channel and source", AUDIO_SILENT)
    yield from scp.report(AUDIO_SILENT, silent, "whose audio is silent", swing_of, hint=hint)
    heard &= ~silent
    at_full_scale = audio.clipped >= _CLIPPED_SHARE * audio.samples
    turned_down = (audio.flattened >= _FLATTENED_SHARE * audio.samples) & (audio.swing >= _FLATTENED_SWING)
    clipped, hint = heard & (at_full_scale | turned_down), or_leave_out("listen", AUDIO_CLIPPED)
    yield from scp.report(AUDIO_CLIPPED, clipped, "whose audio is heavily clipped", share_of, hint=hint)

    # Equal entries are reported at every level, so only the first of them takes part here.
    is_first = scp.table.values.first_rows() == np.arange(len(heard))
    firsts = first_with_same_samples(audio, scp.in_use & is_first)
    yield from repeated_audio(subject.measured, scp.table, firsts, "samples", "full")


def has_sound(audio: AudioReadings) -> Flags:
    """The rows that were heard to their end, and are not silence."""
    return (audio.swing > _DITHER_SWING) & (audio.fault == 0)


def first_with_same_samples(audio: AudioReadings, rows: Flags) -> Ints:
    """For each of these rows of wav.scp, the first of them that sounds the same. Silence repeats nothing."""
    firsts = np.arange(len(rows))
    heard = np.flatnonzero(rows & has_sound(audio))
    _, earliest, groups = np.unique(audio.digest[heard], return_index=True, return_inverse=True)
    firsts[heard] = heard[earliest][groups]
    return firsts


DETECTOR = DirectoryDetector((AUDIO_SILENT, AUDIO_CLIPPED, AUDIO_REPEATED), "full", check_sound)
