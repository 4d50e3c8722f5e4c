"""Audio that is whole and was badly recorded or converted: narrow, faint, off centre or padded."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from kaldi_doctor.checks.content.sound import has_sound
from kaldi_doctor.checks.detector import DirectoryDetector
from kaldi_doctor.checks.media.scp_table import Evidence
from kaldi_doctor.checks.offers import filter_hint
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.media.audio.levels import FULL_SCALE
from kaldi_doctor.media.readings import AudioReadings
from kaldi_doctor.tables.arrays import Flags, Floats

AUDIO_NARROWBAND = Rule(
    "audio-narrowband",
    "warning",
    "Audio has nothing above 4 kHz although its rate allows more, as upsampled telephone speech has. "
    "A note if nearly all of it is so.",
    effect="its upper feature bands are empty, so the model can tell it from the rest by that alone",
    advice="find the original, train everything at 8 kHz, or leave it out",
)
AUDIO_FAINT = Rule(
    "audio-faint",
    "warning",
    "The loudest moment of some audio is 30 dB below that of the others, or below -60 dB of full scale.",
    effect="little of the speech is left above the rounding noise, or the microphone heard someone else",
    advice="listen to it; check the channel and the gain, or leave it out",
)
AUDIO_OFFSET = Rule(
    "audio-offset",
    "warning",
    "The samples of some audio are centred far from 0. A note for toolkits whose features remove that.",
    effect="it wastes headroom, and shifts the input of a model that reads the waveform",
    advice="pipe it through `sox FILE -t wav - highpass 20`, or leave it out",
)
AUDIO_PADDED = Rule(
    "audio-padded",
    "warning",
    "An utterance has at least 3 s of silence before and after its sound, which is at least half of its length.",
    effect="batches and length limits are spent on silence, and normalisation is skewed by it",
    advice="trim it with a segments file, or leave it out",
)

_CLIFF = 40
"""In decibels. Wideband speech falls by less across 4 kHz, and upsampled speech by more."""
_SHORTEST_JUDGED = 0.5
"""In seconds. A single vowel has little above 4 kHz either."""
_NEARLY_ALL = 0.8
_FEWEST_COMPARED = 10
_BELOW_THE_OTHERS = 30
_FAINT_AMONG_OTHERS = -40
_FAINT = -60
_OFFSET_SHARE = 0.05
_PADDING_SECONDS = 3


def check_sound_quality(subject: Subject) -> Iterator[Finding]:
    scp, audio = subject.audio, subject.measured.audio
    if not scp or not audio or not (heard := has_sound(audio) & scp.in_use & (audio.loudness >= 0)).any():
        return
    decibels, padding = 20 * np.log10(np.maximum(audio.loudness, 1) / FULL_SCALE), audio.padding / audio.rate.clip(1)
    usual = float(np.median(decibels[heard]))

    def report(rule: Rule, rows: Flags, what: str, evidence: Evidence, **details: Any) -> Iterator[Finding]:
        hint = filter_hint(subject.measured, "listen, and mend them or leave them out", rule.code, at_least="full")
        return scp.report(rule, rows & heard, what, evidence, **{"hint": hint} | details)

    def cliff_of(row: int) -> str:
        return f"{scp.name(row)} is stored at {audio.rate[row]} Hz, and falls by {audio.cliff[row]} dB at 4 kHz"

    def level_of(row: int) -> str:
        return f"{scp.name(row)} reaches {decibels[row]:.0f} dB of full scale, where the median is {usual:.0f} dB"

    def offset_of(row: int) -> str:
        return f"the mean of {scp.name(row)} is {audio.offset[row] / FULL_SCALE:.0%} of full scale"

    def padding_of(row: int) -> str:
        return f"{padding[row]:.1f} of the {audio.seconds[row]:.1f} s of {scp.name(row)}"

    judged = heard & (audio.cliff >= 0) & (audio.seconds - padding >= _SHORTEST_JUDGED)
    narrow = judged & (audio.cliff >= _CLIFF)
    is_usual = np.count_nonzero(narrow) > _NEARLY_ALL * np.count_nonzero(judged)
    as_usual = {"circumstance": "all", "hint": "training at 8 kHz would lose nothing"} if is_usual else {}
    yield from report(AUDIO_NARROWBAND, narrow, "with the band of a telephone", cliff_of, **as_usual)
    yield from report(AUDIO_FAINT, _faint(decibels, usual, heard), "whose audio is very faint", level_of)
    yield from report(AUDIO_OFFSET, audio.offset >= _OFFSET_SHARE * FULL_SCALE, "with a DC offset", offset_of)
    if not subject.data.segmented:
        yield from report(AUDIO_PADDED, _padded(audio, padding), "mostly of silence at the ends", padding_of)


def _faint(decibels: Floats, usual: float, heard: Flags) -> Flags:
    if np.count_nonzero(heard) < _FEWEST_COMPARED:
        return decibels <= _FAINT
    return decibels <= max(_FAINT, min(usual - _BELOW_THE_OTHERS, _FAINT_AMONG_OTHERS))


def _padded(audio: AudioReadings, padding: Floats) -> Flags:
    return (padding >= _PADDING_SECONDS) & (2 * audio.padding >= audio.samples)


DETECTOR = DirectoryDetector((AUDIO_NARROWBAND, AUDIO_FAINT, AUDIO_OFFSET, AUDIO_PADDED), "full", check_sound_quality)
