"""The lengths of the directory that perturb_data_dir_speed_3way.sh and feature extraction would make."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.lengths.count_findings import explain_counts
from kaldi_doctor.lengths.counts import Counts, Source
from kaldi_doctor.lengths.directory_media import DirectoryMedia
from kaldi_doctor.lengths.durations import Durations, as_written, seconds_of_frames
from kaldi_doctor.lengths.extraction import Outcome, extract, in_single_precision, segment_times, usable_times
from kaldi_doctor.lengths.frame_shifts import EDGE_FRAMES
from kaldi_doctor.lengths.framing import KALDI_RATE
from kaldi_doctor.lengths.utterances import Lengths, originals
from kaldi_doctor.tables.arrays import Flags, Floats, Ints
from kaldi_doctor.tables.column import Column, joined, stacked

COPY_SKIPPED = Rule(
    "perturbed-copy-skipped",
    "warning",
    "After speed perturbation, feature extraction would skip a copy of a usable utterance.",
    effect="the copy gets no features, and is left out here as fix_data_dir.sh would leave it out",
    advice="run utils/fix_data_dir.sh on the perturbed directory after feature extraction",
)
PERTURBED_ORDER = Rule(
    "perturbed-speaker-order",
    "warning",
    "With the prefixes of speed perturbation, utterances and speakers would sort in different orders.",
    effect="perturb_data_dir_speed_3way.sh stops when it validates its result",
    advice="give that script --always-include-prefix true, or start each utterance id with its speaker's id",
)


class _Copy(NamedTuple):
    frames: Ints
    seconds: Floats
    skipped: Flags


def perturbed_lengths(media: DirectoryMedia, present: Counts, durations: Durations) -> Lengths:
    data, counts = media.data, _as_extracted_again(media, present)
    factors = [str(factor) for factor in media.settings.speed_perturb]
    original = b"sp1.0-" if media.settings.prefix_original else b""
    prefixes = [original if float(factor) == 1 else f"sp{factor}-".encode() for factor in factors]
    copies = [_copy(media, counts, durations.seconds_for_kaldi, float(factor)) for factor in factors]
    frames, seconds, skipped = (np.concatenate(arrays) for arrays in zip(*copies))

    utts = stacked(*(joined(prefix, data.utterances) for prefix in prefixes))
    order = utts.argsort()
    _refuse_repeats(media, utts.take(order))
    findings = [*explain_counts(media, counts), *_skipped(media, utts.take(skipped))]
    order = order[~skipped[order]]
    copy_of, original_of = np.divmod(order, max(len(data.utterances), 1))
    names, places = stacked(*(joined(prefix, data.speakers) for prefix in prefixes)).distinct()
    speaker_of = places[copy_of * len(data.speakers) + data.speaker_of[original_of]]
    if (np.diff(speaker_of) < 0).any() and (np.diff(data.speaker_of) >= 0).all():
        findings.append(PERTURBED_ORDER.finding("the perturbed utt2spk would not be sorted by speaker", file=data.path))
    used = np.bincount(speaker_of, minlength=len(names)) > 0
    return Lengths(
        utts.take(order),
        names.take(used),
        (np.cumsum(used) - 1)[speaker_of],
        (originals(data) or data.utterances).take(original_of),
        frames[order],
        seconds[order],
        media.framing.shift if "audio" in counts.sources or media.framing.path else durations.frame_shift_for_kaldi,
        counts.source,
        set(counts.sources) <= {"audio"},
        media.feature_dimension,
        findings,
    )


def _as_extracted_again(media: DirectoryMedia, counts: Counts) -> Counts:
    """All copies get new features, so the audio comes before the features that exist."""
    extraction = media.extraction
    if not extraction:
        return counts
    unheard = extraction.outcome == Outcome.UNKNOWN
    sources: dict[Source, Flags] = {"audio": extraction.frames >= 0}
    sources |= {source: rows & unheard for source, rows in counts.sources.items() if source != "audio"}
    return Counts(
        np.where(unheard, counts.frames, extraction.frames),
        {name: rows for name, rows in sources.items() if rows.any()},
    )


def _copy(media: DirectoryMedia, counts: Counts, durations: Floats, speed: float) -> _Copy:
    times = segment_times(media.data)
    if times and speed != 1:
        times = _two_decimals(times[0] / speed), _two_decimals(times[1] / speed)
    frames = counts.frames if speed == 1 else _estimated(media, counts.frames, durations, speed, times)
    seconds = as_written(times[1] - times[0] if times and speed != 1 else durations / speed)
    skipped = ~usable_times(*times) if times and speed != 1 else np.zeros(len(frames), bool)
    if recordings := media.recordings:
        samples = np.where(recordings.samples < 0, -1, _sped(recordings.samples, speed))
        extraction = extract(recordings._replace(samples=samples, times=times), media.framing)
        heard = extraction.outcome != Outcome.UNKNOWN
        frames, skipped = np.where(heard, extraction.frames, frames), np.where(heard, extraction.frames < 0, skipped)
        seconds = np.where(extraction.seconds > 0, as_written(in_single_precision(extraction.seconds)), seconds)
    usable = counts.frames >= 0
    frames = np.where(usable, frames, -1)
    seconds = np.where(seconds > 0, seconds, seconds_of_frames(frames, media.framing.shift))
    return _Copy(frames, seconds, skipped & usable)


def _sped(samples: Ints | Floats, speed: float) -> Ints:
    """The samples that `sox ... speed` leaves."""
    return np.floor(samples / speed + 0.5).astype(np.int64)


def _two_decimals(times: Floats) -> Floats:
    """As printf's %.2f, which rounds the exact binary value where scaling by 100 would blur a near tie."""
    with np.errstate(invalid="ignore", over="ignore"):
        rounded = np.round(times, 2)
        close = np.flatnonzero(np.abs(times * 100 % 1 - 0.5) < 1e-6)
    rounded[close] = [round(time, 2) for time in times[close].tolist()]
    return rounded


def _estimated(
    media: DirectoryMedia, frames: Ints, durations: Floats, speed: float, times: tuple[Floats, Floats] | None
) -> Ints:
    """Without audio: the known count, moved by as much as the change of duration implies."""
    framing, rate = media.framing, media.framing.rate or KALDI_RATE
    if times and (before := segment_times(media.data)):
        old, new = framing.frames_in(before[1], before[0]), framing.frames_in(times[1], times[0])
    else:
        samples = np.round(np.where(durations < 1e7, durations, 0) * rate)
        old, new = framing.frames_in(durations), framing.frames_in(_sped(samples, speed) / rate)
    fits = (old >= 0) & (new >= 0) & (np.abs(frames - old) <= EDGE_FRAMES)
    return np.maximum(np.where(fits, frames + new - old, np.round((frames + 2) / speed - 2).astype(np.int64)), 0)


def _refuse_repeats(media: DirectoryMedia, ordered: Column) -> None:
    if len(repeats := np.flatnonzero(ordered.steps() == 0)):
        raise DoctorError(
            f"{media.data.path} already has {quoted(ordered[repeats[0]])}, so it is speed-perturbed already; "
            "leave out --speed-perturb"
        )


def _skipped(media: DirectoryMedia, ids: Column) -> Iterator[Finding]:
    if ids:
        message = f"{counted(len(ids), 'copy', 'copies')}, such as {quoted(ids[0])}, would be too short or out of range"
        yield COPY_SKIPPED.finding(message, file=media.data.path, ids=ids, space="utterance")
