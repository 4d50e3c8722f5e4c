"""Audio that the toolkit cannot read, reads only in part, or should not be trained on."""

from collections.abc import Iterator

import numpy as np

from kaldi_doctor.checks.detector import DirectoryDetector
from kaldi_doctor.checks.media.audio_channels import AUDIO_CHANNELS, check_channels
from kaldi_doctor.checks.media.audio_formats import (
    AUDIO_FORMAT,
    AUDIO_NEEDS_FFMPEG,
    AUDIO_PACKED,
    CONVERT,
    check_formats,
    conversion_hint,
)
from kaldi_doctor.checks.media.scp_table import SKIPPED, ScpTable
from kaldi_doctor.checks.offers import filter_hint
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.lengths.counts import feature_frames
from kaldi_doctor.lengths.extraction import Outcome, audio_rows
from kaldi_doctor.lengths.framing import KALDI_RATE
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.media.faults import Fault
from kaldi_doctor.media.readings import AudioReadings
from kaldi_doctor.profiles.kaldi import KALDI
from kaldi_doctor.tables.arrays import Flags, commonest, picked

_DROP = "replace the files, or run `kaldi-doctor fix DIR --level headers`"

PIPE_LACKS_BAR = Rule(
    "pipe-lacks-bar",
    "error",
    "A command in wav.scp lacks its final |, so Kaldi takes it as a file name.",
    effect=SKIPPED,
    advice="end each command with |",
)
AUDIO_EMPTY = Rule("audio-empty", "error", "An audio file or pipe has no samples.", effect=SKIPPED, advice=_DROP)
AUDIO_DAMAGED = Rule(
    "audio-damaged",
    "error",
    "A file is not audio, has a damaged header, holds no WAV at the given offset, or is too large for Kaldi.",
    effect=SKIPPED,
    advice=_DROP,
)
AUDIO_COLUMNS = Rule(
    "audio-columns",
    "error",
    "An entry names one file for each channel, and the files differ in length or rate.",
    effect=SKIPPED,
    advice="check that the files are of the same recording",
)
AUDIO_NOT_FINITE = Rule(
    "audio-not-finite",
    "error",
    "A file of floating-point samples holds NaN or infinity.",
    effect="the features and the loss become NaN",
    advice="write the file again, or leave it out",
)
AUDIO_CUT_SHORT = Rule(
    "audio-cut-short",
    "error",
    "An audio file ends before its header says, as after an interrupted copy.",
    effect="Kaldi only warns, and trains the whole transcript on what is left of the speech",
    advice=_DROP,
)
AUDIO_UNDERSTATED = Rule(
    "audio-header-understates",
    "error",
    "A WAV header declares fewer samples than follow it.",
    effect="Kaldi ignores the rest without a warning, and trains the whole transcript on a part of the speech",
    advice="write each file again with `sox --ignore-length OLD.wav NEW.wav`",
)
AUDIO_RATE = Rule(
    "audio-rate",
    "error",
    "Some audio has another sample rate than the rest, or than the feature config.",
    effect=SKIPPED,
    advice=CONVERT,
)
CONFIG_RATE = Rule(
    "config-rate",
    "error",
    "No audio has the sample rate of the feature config.",
    effect="feature extraction makes no features at all",
    advice="set --sample-frequency in the config, or allow resampling there",
)
AUDIO_TOO_SHORT = Rule(
    "audio-too-short",
    "error",
    "An utterance is shorter than one frame, or than the config's --min-duration.",
    effect="make_mfcc.sh writes an empty matrix and exits 0; compute_cmvn_stats.sh then aborts",
    advice="kaldi-doctor fix DIR --level headers",
)


def check_audio(subject: Subject) -> Iterator[Finding]:
    if (scp := subject.audio) and (audio := subject.measured.audio):
        yield from _unusable(scp)
        yield from check_formats(scp, audio)
        yield from _incomplete(scp)
        yield from _rates(scp, audio)
        yield from check_channels(scp, audio)
        yield from _too_short(scp)


def _unusable(scp: ScpTable) -> Iterator[Finding]:
    unbarred, what = scp.having(Fault.NO_FINAL_BAR), "with a command but no final |, and so taken as a file name"
    yield from scp.report_unusable(PIPE_LACKS_BAR, unbarred, what, scp.name)
    yield from scp.report_unusable(AUDIO_COLUMNS, scp.having(Fault.COLUMNS_DIFFER), "whose files differ", scp.detailed)
    if (invalid := scp.having(Fault.NOT_FINITE)).any():
        hint = filter_hint(scp.measured, "write them again, or leave them out", AUDIO_NOT_FINITE.code, at_least="full")
        yield from scp.report(AUDIO_NOT_FINITE, invalid, "with samples that are not numbers", scp.name, hint=hint)
    for rule, rows, what in (
        (AUDIO_EMPTY, scp.having(Fault.EMPTY), "with empty audio"),
        (
            AUDIO_DAMAGED,
            scp.readings.having(Fault.DAMAGED, Fault.BAD_OFFSET, Fault.TOO_LARGE),
            "with no audio that can be read",
        ),
    ):
        yield from scp.report_unusable(rule, rows, what, scp.detailed, mend="replace the files")


def _incomplete(scp: ScpTable) -> Iterator[Finding]:
    """Features are no excuse here, since they may have been made from what was left."""
    cut, hint = scp.having(Fault.CUT_SHORT), scp.mend_or_drop("copy the files again")
    yield from scp.report(AUDIO_CUT_SHORT, cut, "whose audio is truncated", scp.detailed, hint=hint)
    longer = scp.having(Fault.UNDERSTATED)
    yield from scp.report(AUDIO_UNDERSTATED, longer, "with more audio than the header declares", scp.detailed)


def target_rate(measured: Measurements) -> int | None:
    """The rate that all audio should have: the config's, else the commonest."""
    if measured.framing.rate or not measured.audio:
        return int(measured.framing.rate or 0) or None
    rates = measured.audio.rate[measured.audio.rate > 0]
    return KALDI_RATE if 2 * np.count_nonzero(rates == KALDI_RATE) >= len(rates) > 0 else commonest(rates)


def wrong_rates(measured: Measurements, audio: AudioReadings) -> Flags:
    fitting = measured.framing.accepts(audio.rate) if measured.framing.rate else audio.rate == target_rate(measured)
    return (audio.rate > 0) & ~fitting


def _rates(scp: ScpTable, audio: AudioReadings) -> Iterator[Finding]:
    framing, target = scp.measured.framing, target_rate(scp.measured)
    if not (wrong := wrong_rates(scp.measured, audio) & scp.in_use).any():
        return

    def rate_of(row: int) -> str:
        return f"{scp.holder(row)} {audio.rate[row]} Hz"

    where = f"of {framing.path}" if framing.rate else "of the others"
    what = f"with another sample rate than the {target} Hz {where}"
    if framing.rate and (wrong == (scp.in_use & (audio.rate > 0))).all():
        rule, mend = CONFIG_RATE, f"write --sample-frequency={commonest(audio.rate[wrong])} in {framing.path}"
    else:
        allow = "--allow-downsample" if audio.rate[np.argmax(wrong)] > (target or 0) else "--allow-upsample"
        rule, mend = AUDIO_RATE, f"give a --feat-config with {allow}=true"
    is_kaldis = scp.measured.profile.name == KALDI.name
    hint = conversion_hint(scp, f"{mend}, or resample the audio" if is_kaldis else f"resample it to {target} Hz")
    yield from scp.report_unusable(rule, wrong, what, rate_of, hint=hint)


def _too_short(scp: ScpTable) -> Iterator[Finding]:
    data, extraction, framing = scp.data, scp.measured.extraction, scp.measured.framing
    name = "segments" if data.segmented else "wav.scp"
    if not extraction or not (table := data.get(name)):
        return
    whole = ~picked(scp.readings.fault > 0, audio_rows(data), True)
    if (extracted := feature_frames(scp.measured)) is not None:
        whole &= extracted <= 0  # the others were made with another config
    frameless = f"shorter than one frame ({framing.window_ms if framing.snip_edges else framing.shift_ms / 2:g} ms)"
    brief = f"shorter than the config's --min-duration of {framing.min_duration:g} s"
    for utts, what, effect in (
        (whole & (extraction.frames == 0), frameless, None),
        (whole & (extraction.outcome == Outcome.BELOW_MIN_DURATION), brief, SKIPPED),
    ):
        if len(rows := data.rows(name)[utts]):
            example = f"{quoted(table.rows[rows[0]], 120)} lasts {1000 * extraction.seconds[np.argmax(utts)]:.4g} ms"
            message = f"{counted(len(rows), 'utterance')} {what}: {example}"
            yield table.finding(AUDIO_TOO_SHORT, rows, message, effect=effect, hint=scp.fix_hint("drop them"))


DETECTOR = DirectoryDetector(
    (
        PIPE_LACKS_BAR,
        AUDIO_EMPTY,
        AUDIO_DAMAGED,
        AUDIO_PACKED,
        AUDIO_FORMAT,
        AUDIO_COLUMNS,
        AUDIO_NOT_FINITE,
        AUDIO_NEEDS_FFMPEG,
        AUDIO_CUT_SHORT,
        AUDIO_UNDERSTATED,
        AUDIO_RATE,
        CONFIG_RATE,
        AUDIO_CHANNELS,
        AUDIO_TOO_SHORT,
    ),
    "headers",
    check_audio,
)
