"""Read WeNet's data.list."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct

from kaldi_doctor.core.wording import counted
from kaldi_doctor.profiles.wenet import WENET
from kaldi_doctor.tables.arrays import Floats, picked
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.toolkits.batching.audio_files import NO_AUDIO_OPENED, AudioFiles, read_each_once
from kaldi_doctor.toolkits.batching.builder import ForecastBuilder
from kaldi_doctor.toolkits.batching.common_rules import MALFORMED
from kaldi_doctor.toolkits.batching.examples import Examples
from kaldi_doctor.toolkits.batching.json_lines import MisfitLine, record_blocks
from kaldi_doctor.toolkits.batching.loader_options import LARGEST_NUMBER
from kaldi_doctor.toolkits.batching.manifest_lines import BadLine, BadLines, decoded_blocks, line_blocks
from kaldi_doctor.toolkits.wenet.decoding import SKIPPED, ListedAudio, WenetList, decoded
from kaldi_doctor.toolkits.wenet.wenet_options import WenetOptions

_FIELDS = 'give each line the strings "key", "wav" and "txt", and for a segment the numbers "start" and "end"'


class _Entry(Struct, gc=False):
    """WeNet skips a line of which these do not hold. It fails later if `txt` is not text, and ignores `duration`."""

    key: Any
    wav: str
    txt: Any = None
    start: float = math.nan
    end: float = math.nan
    duration: Any = None


_NOT_JSON, _MISFIT = _Entry("", "", ""), _Entry("", "", "")


def lists_shards(path: Path) -> bool:
    first = next(line_blocks(path), b"").partition(b"\n")[0].strip()
    return first.endswith((b".tar", b".tar.gz", b".tgz"))


def _seconds(duration: Any) -> float:
    return duration if isinstance(duration, int | float) and 0 < duration <= LARGEST_NUMBER else math.nan


def read_data_list(path: Path, options: WenetOptions, builder: ForecastBuilder) -> WenetList:
    def misfit(fault: BadLine) -> _Entry:
        return _MISFIT if isinstance(fault, MisfitLine) else _NOT_JSON

    def effect(fault: BadLine) -> str:
        ending = "the worker that comes to such a line logs a warning and ends its epoch there"
        return SKIPPED if isinstance(fault, MisfitLine) else ending

    bad = BadLines(path)
    keys: list[str] = []
    wavs: list[str] = []
    texts: list[str | None] = []
    numbers = [np.zeros((4, 0))]
    for block in record_blocks(decoded_blocks(path, builder), _Entry, misfit, bad, _FIELDS):
        keys += [str(entry.key) for entry in block]
        texts += [entry.txt if type(entry.txt) is str else None for entry in block]
        if options.level != "tables":
            wavs += [entry.wav for entry in block]
        starts, ends = [entry.start for entry in block], [entry.end for entry in block]
        durations = [_seconds(entry.duration) if entry.duration else math.nan for entry in block]
        numbers.append(np.array([starts, ends, durations, [entry is _NOT_JSON for entry in block]]))
    for finding in bad.findings(effect):
        builder.add(finding)
    start, end, stated, not_json = np.clip(np.concatenate(numbers, axis=1), -LARGEST_NUMBER, LARGEST_NUMBER)
    if options.level == "tables":
        builder.assume(NO_AUDIO_OPENED)
        audio, files = AudioFiles.unopened([""]), np.zeros(len(keys), np.int64)
    else:
        audio, files = read_each_once(wavs, WENET)

    def stated_seconds() -> Floats:
        if not np.isnan(stated).any() or not (table := DataDir(path.parent).get_readable("utt2dur")):
            return stated
        rows = table.keys.find(Column.of(key.encode(errors="replace") for key in keys))
        return np.where(np.isnan(stated), picked(table.numbers(), rows, np.nan), stated)

    examples = Examples.numbered(path, len(keys), keys)
    lines = ListedAudio(examples, ~bad.among(len(keys)), audio, files, start, end, stated_seconds)
    loaded, samples, rate = decoded(lines, path, options, builder)
    if None in texts:
        if (untranscribed := loaded & np.array([text is None for text in texts])).any():
            message = f'"txt" is absent or is not a string on {counted(int(untranscribed.sum()), "line")}'
            builder.add_fatal(examples.finding(MALFORMED, untranscribed, message, hint=_FIELDS))
        loaded &= ~untranscribed
    return WenetList(examples, [text or "" for text in texts], loaded, samples, rate, not_json > 0)
