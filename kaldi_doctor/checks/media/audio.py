"""Audio that Kaldi cannot read, reads only in part, or should not be trained on."""

from collections.abc import Iterator

import numpy as np

from kaldi_doctor.checks.detector import DirectoryDetector
from kaldi_doctor.checks.media.scp_table import SKIPPED, ScpTable
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.lengths.counts import feature_frames
from kaldi_doctor.lengths.extraction import Outcome, audio_rows
from kaldi_doctor.lengths.framing import KALDI_RATE
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.media.audio.formats import parse_format
from kaldi_doctor.media.faults import Fault
from kaldi_doctor.media.readings import AudioReadings
from kaldi_doctor.tables.arrays import Flags, commonest, flags_at, picked

_DROP = "replace the files, or run `kaldi-doctor fix DIR --level headers`"
_CONVERT = "kaldi-doctor fix DIR --level headers --convert-audio"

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
AUDIO_PACKED = Rule(
    "audio-packed",
    "error",
    "An entry points into one of kaldiio's audio archives, such as ESPnet's flac.ark, which Kaldi cannot read.",
    effect=SKIPPED,
    advice="for Kaldi, point wav.scp at the original files; for ESPnet, pass --ignore audio-packed",
)
AUDIO_FORMAT = Rule(
    "audio-format",
    "error",
    "Audio reaches Kaldi as FLAC or anything else that is not 16-bit PCM WAV, or with a header that Kaldi refuses.",
    effect=SKIPPED,
    advice=_CONVERT,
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
AUDIO_CHANNELS = Rule(
    "audio-channels",
    "error",
    "Audio has several channels, or lacks the one that the config names. Without segments, several are a warning.",
    effect="extract-segments aborts, and its job loses all later segments",
    advice=_CONVERT,
)
AUDIO_RATE = Rule(
    "audio-rate",
    "error",
    "Some audio has another sample rate than the rest, or than the feature config.",
    effect=SKIPPED,
    advice=_CONVERT,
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
        yield from _formats(scp, audio)
        yield from _incomplete(scp)
        yield from _rates(scp, audio)
        yield from _channels(scp, audio)
        yield from _too_short(scp)


def _unusable(scp: ScpTable) -> Iterator[Finding]:
    unbarred, what = scp.having(Fault.NO_FINAL_BAR), "with a command but no final |, and so taken as a file name"
    yield from scp.report_unusable(PIPE_LACKS_BAR, unbarred, what, scp.name)
    yield from scp.report_unusable(AUDIO_PACKED, scp.having(Fault.PACKED), "in an audio archive of kaldiio", scp.name)
    for rule, rows, what in (
        (AUDIO_EMPTY, scp.having(Fault.EMPTY), "with empty audio"),
        (
            AUDIO_DAMAGED,
            scp.readings.having(Fault.DAMAGED, Fault.BAD_OFFSET, Fault.TOO_LARGE),
            "with no audio that Kaldi can read",
        ),
    ):
        yield from scp.report_unusable(rule, rows, what, scp.detailed, mend="replace the files")


def _formats(scp: ScpTable, audio: AudioReadings) -> Iterator[Finding]:
    def format_of(row: int) -> str:
        entry, objection = scp.table.values[row], scp.measured.profile.objection_to(parse_format(audio.format[row]))
        holder = f"{quoted(entry, 120)} gives" if entry.endswith("|") else f"{scp.name(row)} has"
        return f"{holder} {objection or audio.detail[row]}"

    refused, profile = scp.measured.refused_formats, scp.measured.profile
    is_unmeasured = scp.measured.settings.level == "full" or (audio.samples[refused] < 0).any()
    yield from scp.report_unusable(
        AUDIO_FORMAT,
        refused,
        f"not in {profile.accepted_audio}",
        format_of,
        hint=scp.fix_hint("convert them in a pipe", "--convert-audio"),
        unchecked="what only decoding that audio would show" if is_unmeasured else "",
    )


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
        return f"{scp.name(row)} has {audio.rate[row]} Hz"

    where = f"of {framing.path}" if framing.rate else "of the others"
    what = f"with another sample rate than the {target} Hz {where}"
    if framing.rate and (wrong == (scp.in_use & (audio.rate > 0))).all():
        rule, mend = CONFIG_RATE, f"write --sample-frequency={commonest(audio.rate[wrong])} in {framing.path}"
    else:
        allow = "--allow-downsample" if audio.rate[np.argmax(wrong)] > (target or 0) else "--allow-upsample"
        rule, mend = AUDIO_RATE, f"give a --feat-config with {allow}=true"
    hint = scp.fix_hint(f"{mend}, or resample the audio in a pipe", "--convert-audio")
    yield from scp.report_unusable(rule, wrong, what, rate_of, hint=hint)


def unwanted_channels(measured: Measurements, audio: AudioReadings) -> Flags:
    """Rows with several channels of which nothing picks one."""
    data, several = measured.data, audio.channels > 1
    if not data.segmented:
        return several & (measured.framing.channel < 0)
    if several.any() and (segments := data.get("segments")):
        unpicked = picked(segments.field_counts != 5, data.rows("segments"), False)
        several &= flags_at(audio_rows(data)[unpicked], len(several))
    return several


def _channels(scp: ScpTable, audio: AudioReadings) -> Iterator[Finding]:
    def channels_of(row: int) -> str:
        return f"{scp.name(row)} has {counted(int(audio.channels[row]), 'channel')}"

    framing, segmented = scp.measured.framing, scp.data.segmented
    several = unwanted_channels(scp.measured, audio)
    hint = scp.fix_hint(
        "pipe through `sox FILE -t wav - remix 2` for the second channel, or keep the first", "--convert-audio"
    )
    if segmented:
        yield from scp.report_unusable(AUDIO_CHANNELS, several, "not mono", channels_of, hint=hint)
    else:
        yield from scp.report(AUDIO_CHANNELS, several, "not mono", channels_of, hint=hint, circumstance="no-segments")
    lacking = (audio.channels > 0) & ((1 if segmented else audio.channels) <= framing.channel)
    what = f"without the channel that --channel={framing.channel:g} in {framing.path} asks for"
    hint = Hint("--channel counts from 0, and segments are always mono")
    yield from scp.report_unusable(AUDIO_CHANNELS, lacking, what, channels_of, effect=SKIPPED, hint=hint)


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
