"""Say which frame counts are unknown or second hand, and why."""

from collections.abc import Iterator

import numpy as np

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.lengths.counts import Counts, Source
from kaldi_doctor.lengths.directory_media import DirectoryMedia
from kaldi_doctor.lengths.extraction import Outcome
from kaldi_doctor.lengths.offers import doctor_command
from kaldi_doctor.media.faults import Fault
from kaldi_doctor.tables.arrays import Flags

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

_EFFECTS = {"utt2num_frames": FRAMES_SECOND_HAND.effect, "headers": "they are estimates, and may be several frames off"}
_RUN_PIPES = Hint("pass --level full")
_SKIPPED_FOR = {
    Outcome.BAD_AUDIO: "Kaldi cannot use the audio",
    Outcome.BAD_TIMES: "extract-segments skips the segment, whose times are wrong or under 0.1 s apart",
    Outcome.PAST_END: "the segment lies past the end of its recording",
    Outcome.SHORT_ONCE_CLIPPED: "less than 0.1 s of the segment lies within its recording",
    Outcome.WRONG_RATE: "the sample rate is not that of the feature config",
    Outcome.WRONG_CHANNELS: "the audio has the wrong number of channels",
    Outcome.BELOW_MIN_DURATION: "the audio is shorter than the config's --min-duration",
}


def explain_counts(media: DirectoryMedia, counts: Counts) -> Iterator[Finding]:
    yield from _unknown(media, counts.frames < 0)
    best = _best_source(media)
    for source, rows in counts.sources.items():
        if best and source != best:
            yield _second_hand(media, counts, best, source, rows)
    framing = media.framing
    if framing.path is None and not counts.sources.keys().isdisjoint(("audio", "segments", "utt2dur", "headers")):
        yield FRAMING_ASSUMED.finding(
            f"assumed a {framing.window_ms:g} ms window every {framing.shift_ms:g} ms, with snipped edges"
        )


def _best_source(media: DirectoryMedia) -> Source | None:
    if media.settings.level == "tables":
        return None
    if media.data.has_lines("feats.scp") and not media.settings.speed_perturb:
        return "features"
    return "audio" if media.data.get("wav.scp") else None


def _check_hint(media: DirectoryMedia) -> Hint:
    return Hint("find the cause", doctor_command(media, "check", at_least="headers"))


def _why_unread(media: DirectoryMedia, best: Source | None, rows: Flags) -> tuple[str, Hint]:
    """Why the best source gave nothing for the first of some utterances, and the next step."""
    data, first = media.data, int(np.argmax(rows))
    if best is None and media.settings.level == "tables":
        return "level tables opens no audio or features", Hint("pass --level headers")
    if best is None:
        return "there is no feats.scp or wav.scp to measure", _check_hint(media)
    name, readings = ("feats.scp", media.features) if best == "features" else ("wav.scp", media.audio)
    place = first if best == "features" else data.recording_of[first]
    if readings is None or place < 0 or (row := data.rows(name)[place]) < 0:
        return f"{name} has no entry", _check_hint(media)
    if readings.fault[row] == Fault.UNCHECKED:
        return f"the pipe in {name} has to be run to tell the exact length", _RUN_PIPES
    state = "does not exist" if readings.fault[row] == Fault.MISSING else "cannot be read"
    return f"the file in {name} {state}", _check_hint(media)


def _unknown(media: DirectoryMedia, rows: Flags) -> Iterator[Finding]:
    if not rows.any():
        return
    data, best = media.data, _best_source(media)
    causes = []
    if best == "audio" and media.extraction:
        for outcome, why in _SKIPPED_FOR.items():
            causes.append((rows & (media.extraction.outcome == outcome), why, _check_hint(media)))
            rows = rows & ~causes[-1][0]
    for chosen, why, hint in [*causes, (rows, *_why_unread(media, best, rows))]:
        if ids := data.utterances.take(chosen):
            message = f"no frame count for {counted(len(ids), 'utterance')}; for {quoted(ids[0])}, {why}"
            yield FRAMES_UNKNOWN.finding(message, file=data.path, ids=ids, space="utterance", hint=hint)


def _second_hand(media: DirectoryMedia, counts: Counts, best: Source, source: Source, rows: Flags) -> Finding:
    ids, (why, hint) = media.data.utterances.take(rows), _why_unread(media, best, rows)
    message = f"the frames of {counted(len(ids), 'utterance')} come from {source}; for {quoted(ids[0])}, {why}"
    return FRAMES_SECOND_HAND.finding(
        message,
        file=media.data.path,
        ids=ids,
        space="utterance",
        hint=hint,
        severity="warning" if best in counts.sources and hint is not _RUN_PIPES else None,
        effect=_EFFECTS.get(source, "they are estimates, and may be a frame or two off"),
    )
