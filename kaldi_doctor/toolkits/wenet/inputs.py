"""What WeNet's dataset reads: a data.list, or a data directory as tools/make_raw_list.py would convert it."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import counted, listed
from kaldi_doctor.tables.arrays import Flags, Floats, Ints, flags_at, picked
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.toolkits.batching.audio_files import NO_AUDIO_OPENED, AudioFiles, read_each_once
from kaldi_doctor.toolkits.batching.builder import ForecastBuilder
from kaldi_doctor.toolkits.batching.common_rules import AUDIO_UNUSABLE, FILTERED, MALFORMED
from kaldi_doctor.toolkits.batching.conversion import Conversion, examples_of, last_rows
from kaldi_doctor.toolkits.batching.data_directory import check_hint
from kaldi_doctor.toolkits.batching.examples import Examples
from kaldi_doctor.toolkits.batching.json_lines import MisfitLine, record_blocks
from kaldi_doctor.toolkits.batching.loader_options import LARGEST_NUMBER
from kaldi_doctor.toolkits.batching.manifest_lines import BadLine, BadLines, decoded_blocks, line_blocks
from kaldi_doctor.toolkits.batching.utterance_seconds import (
    audio_of_table,
    completed,
    measure,
    stated_recording_seconds,
)
from kaldi_doctor.toolkits.wenet.wenet_options import WenetOptions

_SKIPPED = "WeNet logs a warning and skips them"
_FIELDS = 'give each line the strings "key", "wav" and "txt", and for a segment the numbers "start" and "end"'


class WenetList(NamedTuple):
    """One item for each line of data.list."""

    examples: Examples
    transcripts: Iterable[str]
    loaded: Flags
    """Whether the line can be parsed and its audio decoded."""
    samples: Floats
    rate: Ints
    not_json: Flags
    """The worker that comes to such a line ends its epoch there."""


class _Lines(NamedTuple):
    examples: Examples
    usable: Flags
    audio: AudioFiles
    files: Ints
    """The place of each line's file in `audio`."""
    starts: Floats
    """This and `ends` are NaN for a whole file."""
    ends: Floats
    stated_seconds: Callable[[], Floats]
    """Of the whole file."""


@dataclass(slots=True)
class _Entry:
    key: str | int
    wav: str
    txt: str | None = None
    start: float = math.nan
    end: float = math.nan
    duration: float = math.nan


_NOT_JSON, _MISFIT = _Entry("", "", ""), _Entry("", "", "")


def read_list(path: Path, options: WenetOptions, builder: ForecastBuilder) -> WenetList:
    if not path.is_dir():
        if _lists_shards(path):
            raise DoctorError(
                f"{path}: lists shards, which are not opened; give the data directory that they came from"
            )
        return _from_list(path, options, builder)
    if not (own := path / "data.list").is_file():
        return _from_tables(path, options, builder)
    if _lists_shards(own):
        builder.assume(f"{path} is read line by line; with the shards of its data.list, the batches will differ")
        return _from_tables(path, options, builder)
    builder.assume(f"WeNet reads {own}, and not the tables beside it")
    return _from_list(own, options, builder)


def _lists_shards(path: Path) -> bool:
    first = next(line_blocks(path), b"").partition(b"\n")[0].strip()
    return first.endswith((b".tar", b".tar.gz", b".tgz"))


def _from_list(path: Path, options: WenetOptions, builder: ForecastBuilder) -> WenetList:
    def misfit(fault: BadLine) -> _Entry:
        return _MISFIT if isinstance(fault, MisfitLine) else _NOT_JSON

    def effect(fault: BadLine) -> str:
        ending = "the worker that comes to such a line logs a warning and ends its epoch there"
        return _SKIPPED if isinstance(fault, MisfitLine) else ending

    bad = BadLines(path)
    keys: list[str] = []
    wavs: list[str] = []
    texts: list[str | None] = []
    numbers = [np.zeros((4, 0))]
    for block in record_blocks(decoded_blocks(path, builder), _Entry, misfit, bad, _FIELDS):
        keys += [str(entry.key) for entry in block]
        texts += [entry.txt for entry in block]
        if options.level != "tables":
            wavs += [entry.wav for entry in block]
        starts, ends = [entry.start for entry in block], [entry.end for entry in block]
        numbers.append(np.array([starts, ends, [e.duration for e in block], [e is _NOT_JSON for e in block]]))
    for finding in bad.findings(effect):
        builder.add(finding)
    start, end, stated, not_json = np.clip(np.concatenate(numbers, axis=1), -LARGEST_NUMBER, LARGEST_NUMBER)
    if options.level == "tables":
        builder.assume(NO_AUDIO_OPENED)
        audio, files = AudioFiles.unopened([""]), np.zeros(len(keys), np.int64)
    else:
        audio, files = read_each_once(wavs)

    def stated_seconds() -> Floats:
        if not np.isnan(stated).any() or not (table := DataDir(path.parent).get_readable("utt2dur")):
            return stated
        return np.where(np.isnan(stated), picked(table.numbers(), table.keys.find(Column.of(keys)), np.nan), stated)

    examples = Examples.numbered(path, len(keys), keys)
    lines = _Lines(examples, ~bad.among(len(keys)), audio, files, start, end, stated_seconds)
    loaded, samples, rate = _decoded(lines, path, options, builder)
    if None in texts:
        if (untranscribed := loaded & np.array([text is None for text in texts])).any():
            message = f'no "txt" on {counted(int(untranscribed.sum()), "line")}'
            builder.add_fatal(examples.finding(MALFORMED, untranscribed, message, hint=_FIELDS))
        loaded &= ~untranscribed
    return WenetList(examples, [text or "" for text in texts], loaded, samples, rate, not_json > 0)


def _from_tables(path: Path, options: WenetOptions, builder: ForecastBuilder) -> WenetList:
    data = DataDir(path)
    for unread in ("utt2spk", "spk2utt"):
        data.substitute(unread, None)
    conversion = Conversion(data, "tools/make_raw_list.py", builder)
    text, recordings = conversion.table("text", required=True), conversion.table("wav.scp", required=True)
    segments = conversion.table("segments", required=data.segmented)
    if not text or not recordings or (data.segmented and not segments):
        nothing = np.zeros(0, np.int64)
        return WenetList(Examples.numbered(path, 0), [], nothing > 0, np.zeros(0), nothing, nothing > 0)
    refused = recordings.field_counts != 2
    hint = "write the audio to files without spaces in their paths, and list those"
    conversion.stop_at(recordings, refused, "the line is not an id and one path, and WeNet runs no pipe", hint)
    utterances = segments or recordings
    conversion.require_same_marks([text, utterances])
    files = rows = conversion.rows_in(utterances, text)
    starts = ends = np.full(len(text), np.nan)
    if segments:
        starts, ends = (picked(times, rows, 0) for times in conversion.segment_times(segments))
        files = picked(last_rows(recordings, segments.field(1)), rows, -1)
        conversion.stop_at(text, (rows >= 0) & (files < 0), "no recording in wav.scp", check_hint(data))
    surplus = ~flags_at(rows[rows >= 0], len(utterances))
    if surplus.any() and (surplus := surplus & (text.keys.find(utterances.keys) < 0)).any():
        message = f"no line in text ({listed(utterances.keys.take(surplus), 1)}), so data.list will not have them"
        builder.add(utterances.finding(FILTERED, surplus, message, hint=check_hint(data), severity="warning"))
    measured = measure(data, options)
    lines = _Lines(
        examples_of(text, np.arange(len(text))),
        (files >= 0) & ~refused[files],
        audio_of_table(measured, recordings, builder),
        files,
        starts,
        ends,
        lambda: stated_recording_seconds(measured, recordings.keys)[files],
    )
    return WenetList(lines.examples, text.values, *_decoded(lines, path, options, builder), np.zeros(len(text), bool))


def _decoded(
    lines: _Lines, source: Path, options: WenetOptions, builder: ForecastBuilder
) -> tuple[Flags, Floats, Ints]:
    """For each line: whether its audio is loaded, its samples and their rate."""
    examples, audio, files, loaded = lines.examples, lines.audio, lines.files, lines.usable.copy()
    for faulty, message, hint in audio.faults(flags_at(files[loaded], len(audio.paths))):
        builder.add(examples.finding(AUDIO_UNUSABLE, loaded & faulty[files], message, hint=hint, effect=_SKIPPED))
        loaded &= ~faulty[files]
    rate = np.where(audio.rate[files] > 0, audio.rate[files], options.resample_rate)
    whole, length = np.isnan(lines.starts), audio.seconds[files]
    samples = np.rint(completed(length, loaded & whole, lines.stated_seconds, source, builder) * rate)
    if not whole.all():
        first, last, total = np.trunc(lines.starts * rate), np.trunc(lines.ends * rate), np.rint(length * rate)
        if (impossible := loaded & ~whole & ~((first >= 0) & (last > first) & ~(first >= total))).any():
            message = f"{counted(int(impossible.sum()), 'segment')} with no audio between start and end"
            hint = "give times within the recording; WeNet does not take -1 for its end"
            builder.add(examples.finding(AUDIO_UNUSABLE, impossible, message, hint=hint, effect=_SKIPPED))
            loaded &= ~impossible
        samples = np.where(whole, samples, np.fmin(last, total) - first)
    channels = audio.channels[files]
    if (narrow := loaded & (channels > 0) & (channels <= options.channel)).any():
        message = f"{counted(int(narrow.sum()), 'utterance')} without the channel {options.channel}, counting from 0"
        hint = "set dataset_conf.singal_channel_conf.channel to 0"
        builder.add_fatal(
            examples.finding(AUDIO_UNUSABLE, narrow, message, hint=hint, effect="WeNet raises AssertionError")
        )
    return loaded, np.where(loaded, samples, 0), rate
