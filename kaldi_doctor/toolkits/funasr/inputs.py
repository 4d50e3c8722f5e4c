"""What FunASR's dataset sees: JSON lines, or a data directory as scp2jsonl would convert it."""

import math
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kaldi_doctor.core.rules import Rule
from kaldi_doctor.tables.arrays import Flags, Floats, Ints
from kaldi_doctor.toolkits.batching.builder import ForecastBuilder
from kaldi_doctor.toolkits.batching.common_rules import LOADER_FILE_MISSING, MALFORMED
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
    "warning",
    "A data directory has segments or commands, but FunASR's scp2jsonl takes one audio file for each utterance.",
    effect="converted as it stands, the directory loses these utterances; the forecast assumes a file for each",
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
    data = directory.data
    seconds, unusable = directory.durations(builder)
    if data.segmented:
        builder.add(NEEDS_FILES.finding("the utterances are parts of recordings", file=path / "segments"))
    elif (audio := data.get("wav.scp")) and (piped := audio.values.ends_with(b"|")).any():
        builder.add(audio.finding(NEEDS_FILES, piped, "the audio comes from commands"))
    filters = ExampleFilter(directory.examples, builder)
    directory.remove_incomplete(filters)
    directory.remove(filters, unusable, "no audio that can be loaded")
    source = np.rint(seconds * 16000) // 160
    words = directory.words()
    target = np.where(words > 1, words, directory.characters()).astype(np.float64)
    _limit_lengths(filters, source, target, options)
    undeclared = np.zeros(len(source), bool)
    return FunasrManifest(directory.examples, filters.kept, source, target, undeclared, [], directory.transcripts)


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
