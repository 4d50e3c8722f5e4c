"""What FunASR's dataset sees: JSON lines, or a data directory as scp2jsonl would convert it."""

import math
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted
from kaldi_doctor.tables.arrays import Flags, Floats, Ints, picked
from kaldi_doctor.tables.table import Table
from kaldi_doctor.toolkits.batching.builder import ForecastBuilder
from kaldi_doctor.toolkits.batching.common_rules import CONVERSION_FAILS, LOADER_FILE_MISSING, MALFORMED
from kaldi_doctor.toolkits.batching.data_directory import DirectoryExamples
from kaldi_doctor.toolkits.batching.examples import Examples
from kaldi_doctor.toolkits.batching.filters import ExampleFilter
from kaldi_doctor.toolkits.batching.json_lines import json_object
from kaldi_doctor.toolkits.batching.loader_options import LARGEST_NUMBER
from kaldi_doctor.toolkits.batching.manifest_lines import BOM_CHARACTER, BadLine, decoded_lines, parsed_lines
from kaldi_doctor.toolkits.batching.missing_paths import why_not_found
from kaldi_doctor.toolkits.funasr.funasr_options import FunasrOptions

NEEDS_FILES = Rule(
    "funasr-needs-audio-files",
    "error",
    "A data directory has segments, but FunASR's scp2jsonl takes one audio file for each utterance.",
    effect="scp2jsonl pairs no recording with a transcript, and training raises KeyError",
    advice="write each utterance to a file of its own and list those in wav.scp before converting",
)

_JSON_SUFFIXES = (".jsonl", ".json")
_MAX_TOKEN_LENGTH = 2200
_SKIPPED, _MALFORMED = -math.inf, math.inf
"""Stored as the target_len of a line that FunASR skips, and of one that it cannot parse."""

_Record = tuple[str, str, float, float, Any]
"""Key, source, source_len (NaN if absent), target_len and target."""


class FunasrManifest(NamedTuple):
    examples: Examples
    kept: Flags
    source_len: Floats
    target_len: Floats
    undeclared: Flags
    """The lines without a source_len, which counts as 1."""
    sources: list[str]
    """The audio files. Empty for a data directory, because its lengths are already measured."""
    targets: Callable[[Flags], Iterable[str]]
    """Gives the transcripts of some examples."""


def read_manifest(path: Path, options: FunasrOptions, builder: ForecastBuilder) -> FunasrManifest:
    if path.is_dir():
        return _from_directory(path, options, builder)
    records: list[_Record] = []
    parts, lines = [], [np.zeros(0, np.int64)]
    for file in [path] if path.name.endswith(_JSON_SUFFIXES) else _listed_files(path, builder):
        parts.append((len(records), file))
        records += parsed_lines(file, _record, ("", "", 0, _MALFORMED, ""), builder)
        lines.append(np.arange(1, len(records) - parts[-1][0] + 1))
    examples = Examples(path, np.concatenate(lines), [record[0] for record in records], parts)
    declared, target = (np.array([record[index] for record in records], np.float64) for index in (2, 3))
    filters = ExampleFilter(examples, builder, target != _MALFORMED)
    filters.remove(target == _SKIPPED, lambda rows: ('there is no "source"', 'name the audio file in a "source" field'))
    source, target = np.nan_to_num(declared, nan=1), np.nan_to_num(target, posinf=0, neginf=0)
    _limit_lengths(filters, source, target, options)
    sources, texts = [record[1] for record in records], [record[4] for record in records]

    def targets(chosen: Flags) -> Iterable[str]:
        return (str(texts[row]) for row in np.flatnonzero(chosen).tolist())

    return FunasrManifest(examples, filters.kept, source, target, np.isnan(declared), sources, targets)


def _listed_files(path: Path, builder: ForecastBuilder) -> list[Path]:
    """FunASR reads a file that is not named .jsonl or .json as a list of manifests."""
    files, absent = [], []
    for number, line in enumerate(decoded_lines(path, builder), 1):
        if line.lstrip(BOM_CHARACTER).startswith("{"):
            message = "holds JSON, but FunASR reads a file not named .jsonl or .json as a list of manifests"
            builder.add_fatal(MALFORMED.finding(message, file=path, line=number, hint="rename it to end in .jsonl"))
            return [path]
        if os.path.isfile(line.strip()):
            files.append(Path(line.strip()))
        else:
            absent.append((number, line.strip()))
    if absent:
        number, name = absent[0]
        cause, hint = why_not_found(name) if name else ("a blank line is opened as a file", "delete the line")
        message = f"in this list of manifests, {cause}"
        builder.add_fatal(LOADER_FILE_MISSING.finding(message, file=path, line=number, count=len(absent), hint=hint))
    return files


def _record(line: str) -> _Record:
    entry = json_object(line)
    if "text" in entry:
        raise BadLine('a "text" field makes FunASR list a bare string as an example', 'call the transcript "target"')
    if "source" not in entry:
        return str(entry.get("key", "")), "", 0, _SKIPPED, ""
    source = entry["source"]
    if type(source) is not str or "target" not in entry:
        raise BadLine('"source" is not a string, or "target" is absent', "give the audio file and its transcript")
    declared = _length(entry["source_len"]) if "source_len" in entry else math.nan
    return str(entry.get("key", source)), source, declared, _length(entry.get("target_len", 0)), entry["target"]


def _length(value: Any) -> float:
    if isinstance(value, (int, float)) and -LARGEST_NUMBER <= value <= LARGEST_NUMBER:
        return value
    raise BadLine('"source_len" or "target_len" is not a usable number', "write lengths as numbers, without quotes")


def _from_directory(path: Path, options: FunasrOptions, builder: ForecastBuilder) -> FunasrManifest:
    directory = DirectoryExamples(path, "funasr", options)
    seconds, unusable = directory.durations(builder)
    filters = ExampleFilter(directory.examples, builder)
    _convert(directory, unusable, filters, builder)
    source = np.rint(seconds * 16000) // 160
    words = directory.words()
    target = np.where(words > 1, words, directory.characters()).astype(np.float64)
    _limit_lengths(filters, source, target, options)
    undeclared = np.zeros(len(source), bool)
    return FunasrManifest(directory.examples, filters.kept, source, target, undeclared, [], directory.transcripts)


def _convert(directory: DirectoryExamples, unusable: Flags, filters: ExampleFilter, builder: ForecastBuilder) -> None:
    """scp2jsonl follows wav.scp. It passes over what is not a file, and decodes the rest."""
    data, rows = directory.data, directory.audio_rows
    if data.segmented:
        builder.add_fatal(NEEDS_FILES.finding("the utterances are parts of recordings", file=data.path / "segments"))
    if audio := data.get("wav.scp"):
        directory.remove(filters, rows < 0, "no line in wav.scp")
        if (piped := picked(audio.values.ends_with(b"|"), rows, False)).any():
            cause = "a pipe, which scp2jsonl does not run"
            filters.remove(piped, lambda _rows: (cause, NEEDS_FILES.advice), directory.located_in("wav.scp"))
        if not data.segmented:
            builder.add_fatal(_untranscribed(audio, directory))
    if (junk := directory.without_audio_content() & filters.kept).any():
        message = f"{counted(int(junk.sum()), 'utterance')} with a file that is not audio"
        builder.add_fatal(
            directory.located_in("wav.scp").finding(CONVERSION_FAILS, junk, message, hint=directory.check_hint)
        )
        filters.kept &= ~junk
    directory.remove(filters, unusable, "no audio that can be loaded")


def _untranscribed(audio: Table, directory: DirectoryExamples) -> Finding | None:
    lacking = directory.text.keys.find(audio.keys) < 0
    lacking[lacking] = list(map(os.path.exists, audio.values.take(lacking)))
    if not lacking.any():
        return None
    message = f"{counted(int(lacking.sum()), 'file')} with no line in text"
    effect = 'scp2jsonl writes no "target", and training raises KeyError'
    return audio.finding(CONVERSION_FAILS, lacking, message, effect=effect, hint=directory.check_hint)


def _limit_lengths(filters: ExampleFilter, source: Floats, target: Floats, options: FunasrOptions) -> None:
    total, eligible = source + target, filters.kept.copy()
    most_tokens = _MAX_TOKEN_LENGTH if options.max_token_length is None else options.max_token_length

    def limit(name: str, bound: int, field: str, values: Floats) -> None:
        upper = name.startswith("max")

        def explain(rows: Ints) -> tuple[str, str]:
            extreme = math.ceil(values[rows].max()) if upper else math.floor(values[rows].min())
            cause = f"{field} is {'above' if upper else 'below'} {name} {bound:,}, reaching {extreme:,}"
            overrides = f"++dataset_conf.{name}={extreme}"
            # The examples that this lets through must also pass max_token_length, in the filter and in the sampler.
            if values is not total and total[rows].max() > min(most_tokens, 2048):
                overrides += f" ++dataset_conf.max_token_length={max(math.ceil(total[eligible].max()), most_tokens)}"
            return cause, f"train with `{overrides}`"

        filters.remove(values > bound if upper else values < bound, explain)

    limit("min_source_length", options.min_source_length, "source_len", source)
    limit("max_source_length", options.max_source_length, "source_len", source)
    limit("min_target_length", options.min_target_length, "target_len", target)
    limit("max_target_length", options.max_target_length, "target_len", target)
    limit("max_token_length", most_tokens, "source_len + target_len", total)
