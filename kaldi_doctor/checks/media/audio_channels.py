"""Audio with other channels than the toolkit needs."""

from collections.abc import Iterator

from kaldi_doctor.checks.media.audio_formats import CONVERT
from kaldi_doctor.checks.media.scp_table import SKIPPED, ScpTable
from kaldi_doctor.checks.offers import filter_hint
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted
from kaldi_doctor.lengths.extraction import audio_rows
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.media.readings import AudioReadings
from kaldi_doctor.tables.arrays import Flags, commonest, flags_at, picked

AUDIO_CHANNELS = Rule(
    "audio-channels",
    "error",
    "Audio has several channels, or lacks the one that the config names. Without segments, several are a warning.",
    effect="extract-segments aborts, and its job loses all later segments",
    advice=CONVERT,
)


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


def check_channels(scp: ScpTable, audio: AudioReadings) -> Iterator[Finding]:
    def channels_of(row: int) -> str:
        return f"{scp.holder(row)} {counted(int(audio.channels[row]), 'channel')}"

    framing, segmented = scp.measured.framing, scp.data.segmented
    several = unwanted_channels(scp.measured, audio)
    if scp.measured.profile.channels != "mono":
        what = "with other channels than the rest" if scp.measured.profile.channels == "alike" else "not mono"
        hint = filter_hint(scp.measured, "convert them, or leave them out", AUDIO_CHANNELS.code, at_least="headers")
        yield from scp.report(AUDIO_CHANNELS, several, what, channels_of, hint=hint)
        if scp.measured.profile.declares_mono:
            others, advice = (audio.channels > 1) & ~several, Hint("write one channel of each to a file of its own")
            yield from scp.report(AUDIO_CHANNELS, others, "not mono", channels_of, hint=advice, circumstance="harmless")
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
