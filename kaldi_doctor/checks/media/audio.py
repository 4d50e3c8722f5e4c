"""Audio that the toolkit cannot read, reads only in part, or should not be trained on."""

from collections.abc import Iterator

import numpy as np

from kaldi_doctor.checks.detector import DirectoryDetector
from kaldi_doctor.checks.media.scp_table import SKIPPED, ScpTable
from kaldi_doctor.checks.offers import filter_hint
from kaldi_doctor.checks.subject import Subject
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.lengths.counts import feature_frames
from kaldi_doctor.lengths.extraction import Outcome, audio_rows
from kaldi_doctor.lengths.framing import KALDI_RATE
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.lengths.offers import doctor_command
from kaldi_doctor.media.audio.formats import HEADERLESS, parse_format
from kaldi_doctor.media.faults import Fault
from kaldi_doctor.media.readings import AudioReadings
from kaldi_doctor.profiles.kaldi import KALDI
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
    "An entry points into one of kaldiio's audio archives, such as ESPnet's flac.ark. Only an ESPnet dump may.",
    effect=SKIPPED,
    advice="point wav.scp at the original files",
)
AUDIO_FORMAT = Rule(
    "audio-format",
    "error",
    "Audio is in a form that the toolkit does not read. Kaldi reads only 16-bit PCM WAV with a regular header.",
    effect=SKIPPED,
    advice=_CONVERT,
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
AUDIO_NEEDS_FFMPEG = Rule(
    "audio-needs-ffmpeg",
    "warning",
    "Audio is in a format such as MP4 or WebM, which libsndfile does not decode.",
    effect="the toolkit loads it only if it was installed with FFmpeg, which was not checked",
    advice="load one of the files with the toolkit, or convert them to FLAC",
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


def _formats(scp: ScpTable, audio: AudioReadings) -> Iterator[Finding]:
    def format_of(row: int) -> str:
        entry, objection = scp.table.values[row], scp.measured.profile.objection_to(parse_format(audio.format[row]))
        holder = f"{quoted(entry, 120)} gives" if entry.endswith("|") else f"{scp.name(row)} has"
        return f"{holder} {objection or audio.detail[row]}"

    refused, profile = scp.measured.refused_formats, scp.measured.profile
    formats, places = audio.formats()
    is_unmeasured = (audio.samples < 0) | ((audio.swing < 0) & (scp.measured.settings.level == "full"))
    packed = scp.having(Fault.PACKED) | (refused & np.array([each.holder == "packed" for each in formats])[places])
    yield from scp.report_unusable(AUDIO_PACKED, packed, "in an audio archive of kaldiio", scp.name, unchecked="")
    if len(rows := np.flatnonzero(refused & ~packed)):
        first = formats[places[rows[0]]]
        is_convertible = not first.held_otherwise and first.container != HEADERLESS
        yield from scp.report_unusable(
            AUDIO_FORMAT,
            refused & ~packed,
            f"not in {profile.accepted_audio}",
            format_of,
            hint=_conversion_hint(scp, "convert them") if is_convertible else "write each as one file with a header",
            unchecked="what only decoding that audio would show" if is_unmeasured[rows].any() else "",
        )
    is_rare = ~np.array([each.suits_libsndfile for each in formats])[places]
    if (rare := (is_rare | is_unmeasured) & ~refused & scp.having(Fault.NONE)).any():
        what, hint = "in a rare format", Hint(AUDIO_NEEDS_FFMPEG.advice)
        if is_unmeasured[rare].any():
            what += ", and not measured"
            if scp.measured.settings.level != "full":
                measure = doctor_command(scp.measured, "check", at_least="full")
                hint = Hint(f"{hint.text}; to measure them with ffmpeg", measure)

        def container_of(row: int) -> str:
            return f"{scp.name(row)} has {formats[places[row]].container} data"

        yield from scp.report(AUDIO_NEEDS_FFMPEG, rare, what, container_of, hint=hint)


def _conversion_hint(scp: ScpTable, how: str) -> Hint:
    if scp.measured.profile.takes_pipes:
        return scp.fix_hint(f"{how} in a pipe", "--convert-audio")
    return Hint(f"{how}, and point wav.scp at the new files")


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
    is_kaldis = scp.measured.profile.name == KALDI.name
    hint = _conversion_hint(scp, f"{mend}, or resample the audio" if is_kaldis else f"resample it to {target} Hz")
    yield from scp.report_unusable(rule, wrong, what, rate_of, hint=hint)


def unwanted_channels(measured: Measurements, audio: AudioReadings) -> Flags:
    """Rows with several channels of which nothing picks one, or with another number than the toolkit needs."""
    data, several, needed = measured.data, audio.channels > 1, measured.profile.channels
    if needed == "mono in pipes":
        return several & table.values.ends_with(b"|") if (table := data.get("wav.scp")) else several
    if needed != "mono":
        usual = commonest(audio.channels[audio.channels > 0])
        return (audio.channels > 0) & (audio.channels != usual) & (needed == "alike")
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
    if scp.measured.profile.channels != "mono":
        what = "with other channels than the rest" if scp.measured.profile.channels == "alike" else "not mono"
        hint = filter_hint(scp.measured, "convert them, or leave them out", AUDIO_CHANNELS.code, at_least="headers")
        yield from scp.report(AUDIO_CHANNELS, several, what, channels_of, hint=hint)
        return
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
