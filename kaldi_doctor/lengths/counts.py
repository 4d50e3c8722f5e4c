"""The frames of each utterance, from the best source that has them."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import command, counted, quoted
from kaldi_doctor.lengths.extraction import Outcome, seconds_in, segment_times, sound_times
from kaldi_doctor.media.faults import Fault
from kaldi_doctor.media.readings import MatrixReadings
from kaldi_doctor.tables.arrays import Flags, Ints, picked
from kaldi_doctor.tables.datadir import DataDir

if TYPE_CHECKING:
    from kaldi_doctor.lengths.measure import Measurements

FRAMES_UNKNOWN = Rule(
    "frames-unknown",
    "error",
    "An utterance has no frame count: Kaldi would skip its audio, or nothing that gives its length can be read.",
    effect="it is left out of the counts",
    advice="kaldi-doctor check DIR",
)
FRAMES_SECOND_HAND = Rule(
    "frames-second-hand",
    "note",
    "Frame counts come from another source than the best, which could not be read. A warning if only some do.",
    effect="they are wrong if that source is stale",
    advice="kaldi-doctor check DIR",
)
FRAMING_ASSUMED = Rule(
    "framing-assumed",
    "note",
    "Frames were counted without a feature config.",
    effect="another window, shift or --snip-edges would give other counts",
    advice="pass --feat-config conf/mfcc.conf",
)

Source = Literal["features", "audio", "utt2num_frames", "segments", "utt2dur"]
MOST_FRAMES = 2**31 - 1
EDGE_FRAMES = 3
"""How far two counts of the same audio may differ through the window, the edges and pasted pitch."""

_RUN_PIPES = "pass --level full"
_SKIPPED_FOR = {
    Outcome.BAD_AUDIO: "Kaldi cannot use the audio",
    Outcome.BAD_TIMES: "extract-segments skips the segment, whose times are wrong or under 0.1 s apart",
    Outcome.PAST_END: "the segment lies past the end of its recording",
    Outcome.SHORT_ONCE_CLIPPED: "less than 0.1 s of the segment lies within its recording",
    Outcome.WRONG_RATE: "the sample rate is not that of the feature config",
    Outcome.WRONG_CHANNELS: "the audio has the wrong number of channels",
    Outcome.BELOW_MIN_DURATION: "the audio is shorter than the config's --min-duration",
}


class Counts(NamedTuple):
    frames: Ints
    """For each utterance; -1 where unknown."""
    sources: dict[Source, Flags]
    """The utterances that each source gave, best source first."""

    @property
    def source(self) -> str:
        return " and ".join(self.sources) or "nothing"


def by_utterance(data: DataDir, name: str, readings: MatrixReadings) -> Ints:
    """The rows of each utterance's matrix in a table, or -1."""
    rows = np.where(readings.known, readings.rows, -1) if readings.fault.any() else readings.rows
    alignment = data.alignment(name)
    return rows if alignment.exact else picked(rows, alignment.rows, -1)


def feature_frames(measured: "Measurements") -> Ints | None:
    return by_utterance(measured.data, "feats.scp", measured.features) if measured.features else None


def cached_frames(data: DataDir) -> Ints | None:
    if not data.get("utt2num_frames"):
        return None
    stated = data.numbers("utt2num_frames")
    return np.where((stated >= 0) & (stated <= MOST_FRAMES) & (stated == np.floor(stated)), stated, -1).astype(np.int64)


def count_frames(measured: "Measurements") -> Counts:
    frames = np.full(len(measured.data.utterances), -1)
    pending, sources = np.ones(len(frames), bool), {}
    for source, count in _SOURCES.items():
        if not pending.any():
            break
        if (found := count(measured)) is not None and (given := pending & (found >= 0)).any():
            np.copyto(frames, found, where=given)
            sources[source] = given
            pending = pending & ~given
        if source == "audio" and measured.extraction and not measured.data.get("feats.scp"):
            pending &= measured.extraction.outcome == Outcome.UNKNOWN  # the others would get no features
    return Counts(frames, sources)


def _from_audio(measured: "Measurements") -> Ints | None:
    return measured.extraction.frames if measured.extraction else None


def _from_cache(measured: "Measurements") -> Ints | None:
    """Without features the cache is a leftover, which serves only while it agrees with the segments."""
    cached = cached_frames(measured.data)
    if cached is None or "feats.scp" in measured.data.names or (fresh := _from_segments(measured)) is None:
        return cached
    return np.where((fresh < 0) | (np.abs(cached - fresh) <= EDGE_FRAMES), cached, -1)


def _from_segments(measured: "Measurements") -> Ints | None:
    if not (times := segment_times(measured.data)):
        return None
    return np.where(sound_times(*times), measured.framing.frames_in(times[1], times[0]), -1)


def _from_durations(measured: "Measurements") -> Ints | None:
    return measured.framing.frames_in(seconds_in(measured.data, "utt2dur")) if measured.data.get("utt2dur") else None


_SOURCES: dict[Source, Callable[["Measurements"], Ints | None]] = {
    "features": feature_frames,
    "audio": _from_audio,
    "utt2num_frames": _from_cache,
    "segments": _from_segments,
    "utt2dur": _from_durations,
}


def is_exact(measured: "Measurements", counts: Counts) -> bool:
    """Features that exist may have been made with any config, so the audio only estimates them."""
    exact = {"features", "utt2num_frames"} | (set() if "feats.scp" in measured.data.names else {"audio"})
    return exact.issuperset(counts.sources)


def explain_counts(measured: "Measurements", counts: Counts) -> Iterator[Finding]:
    yield from _unknown(measured, counts.frames < 0)
    best = _best_source(measured)
    for source, rows in counts.sources.items():
        if best and source != best:
            yield _second_hand(measured, best, source, rows)
    framing = measured.framing
    if framing.path is None and not counts.sources.keys().isdisjoint(("audio", "segments", "utt2dur")):
        yield FRAMING_ASSUMED.finding(
            f"assumed a {framing.window_ms:g} ms window every {framing.shift_ms:g} ms, with snipped edges"
        )


def _best_source(measured: "Measurements") -> Source | None:
    if measured.settings.level == "tables":
        return None
    if measured.data.get("feats.scp") and not measured.settings.speed_perturb:
        return "features"
    return "audio" if measured.data.get("wav.scp") else None


def _check_hint(measured: "Measurements") -> str:
    config = ("--feat-config", measured.settings.feat_config) if measured.settings.feat_config else ()
    level = ("--level", "full") if measured.settings.level == "full" else ()
    return f"{command('kaldi-doctor', 'check', measured.data.path, *config, *level)}  # names the cause"


def _why_unread(measured: "Measurements", best: Source | None, rows: Flags) -> tuple[str, str]:
    """Why the best source gave nothing for the first of some utterances, and the next step."""
    data, first = measured.data, int(np.argmax(rows))
    if best is None and measured.settings.level == "tables":
        return "level tables opens no audio or features", "pass --level headers"
    if best is None:
        return "there is no feats.scp or wav.scp to measure", _check_hint(measured)
    name, readings = ("feats.scp", measured.features) if best == "features" else ("wav.scp", measured.audio)
    place = first if best == "features" else data.recording_of[first]
    if readings is None or place < 0 or (row := data.rows(name)[place]) < 0:
        return f"{name} has no entry", _check_hint(measured)
    if readings.fault[row] == Fault.UNCHECKED:
        return f"the pipe in {name} has to be run to tell the length", _RUN_PIPES
    state = "does not exist" if readings.fault[row] == Fault.MISSING else "cannot be read"
    return f"the file in {name} {state}", _check_hint(measured)


def _unknown(measured: "Measurements", rows: Flags) -> Iterator[Finding]:
    if not rows.any():
        return
    data, best = measured.data, _best_source(measured)
    causes = []
    if best == "audio" and measured.extraction:
        for outcome, why in _SKIPPED_FOR.items():
            causes.append((rows & (measured.extraction.outcome == outcome), why, _check_hint(measured)))
            rows = rows & ~causes[-1][0]
    for chosen, why, hint in [*causes, (rows, *_why_unread(measured, best, rows))]:
        if ids := data.utterances.take(chosen):
            message = f"no frame count for {counted(len(ids), 'utterance')}; for {quoted(ids[0])}, {why}"
            yield FRAMES_UNKNOWN.finding(message, file=data.path, ids=ids, hint=hint)


def _second_hand(measured: "Measurements", best: Source, source: Source, rows: Flags) -> Finding:
    ids, (why, hint) = measured.data.utterances.take(rows), _why_unread(measured, best, rows)
    message = f"the frames of {counted(len(ids), 'utterance')} come from {source}; for {quoted(ids[0])}, {why}"
    return FRAMES_SECOND_HAND.finding(
        message,
        file=measured.data.path,
        ids=ids,
        hint=hint,
        severity="warning" if best in measured.counts.sources and hint != _RUN_PIPES else None,
        effect=None if source == "utt2num_frames" else "they are estimates, and may be a frame or two off",
    )
