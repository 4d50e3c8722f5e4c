"""What ESPnet's samplers see: shape files, or a data directory after the filters of asr.sh."""

import math
from collections.abc import Sequence
from itertools import chain, repeat
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import command, counted, duration, listed, quoted
from kaldi_doctor.tables.arrays import Flags, Floats, Ints, picked
from kaldi_doctor.tables.column import Column
from kaldi_doctor.tables.reader import read_table
from kaldi_doctor.tables.table import Table
from kaldi_doctor.toolkits.batching.builder import ForecastBuilder
from kaldi_doctor.toolkits.batching.common_rules import MALFORMED
from kaldi_doctor.toolkits.batching.data_directory import DirectoryExamples
from kaldi_doctor.toolkits.batching.examples import Examples
from kaldi_doctor.toolkits.batching.filters import ExampleFilter
from kaldi_doctor.toolkits.batching.loader_options import LARGEST_NUMBER
from kaldi_doctor.toolkits.espnet.espnet_options import EspnetOptions
from kaldi_doctor.toolkits.espnet.samplers import MOST_CHANNELS, InputShape
from kaldi_doctor.toolkits.espnet.text import EspnetText

if TYPE_CHECKING:
    from kaldi_doctor.toolkits.espnet.audio import EspnetAudio

SHAPES_DISAGREE = Rule(
    "espnet-shapes-disagree",
    "error",
    "ESPnet's shape files repeat an id, or disagree in their ids or dimensions, or with the number of fold lengths.",
    effect="ESPnet raises an exception while it builds the sampler",
    advice="delete the statistics folder and run the stage that collects statistics again",
)

_SAMPLE_FOLD, _FRAME_FOLD, _TOKEN_FOLD = 80_000, 800, 150


class EspnetInputs(NamedTuple):
    examples: Examples
    kept: Flags
    shapes: list[InputShape] | None
    """None if the shape files stop ESPnet. Empty if they give no lengths and the sampler needs none."""
    categories: Sequence[Ints] = ()
    text: EspnetText | None = None
    """This and `audio` are known only for a data directory."""
    audio: "EspnetAudio | None" = None


def from_directory(path: Path, options: EspnetOptions, builder: ForecastBuilder, tokens: float | None) -> EspnetInputs:
    """`tokens` is the size of the token list, if the training set has already decided it."""
    from kaldi_doctor.toolkits.espnet.audio import EspnetAudio

    directory = DirectoryExamples(path, "espnet", options)
    filters = ExampleFilter(directory.examples, builder)
    directory.remove_incomplete(filters)
    check = command(*directory.check_hint.commands[0])
    builder.assume(f"the tables of {path} are sorted and agree, as asr.sh requires; `{check}` tells")
    audio = EspnetAudio(directory, scp, builder) if (scp := directory.data.get("wav.scp")) else None
    # A dump is filtered by its utt2num_samples, so the audio of what that removes is never loaded.
    filtered_first = audio and audio.is_dump and directory.data.get("utt2num_samples")
    if not audio:
        builder.assume(f"the audio can be loaded; {path} has no wav.scp")
    elif not filtered_first:
        filters.kept &= ~audio.report_unusable(filters.kept)
    samples, table = _samples(directory, filters, options, builder)
    _limit_durations(filters, samples, table, options)
    hint = "transcribe them; asr.sh has no option that keeps them"
    filters.remove(directory.words() == 0, lambda rows: ("the transcript is empty", hint), directory.located_in("text"))
    if audio and filtered_first:
        audio.report_unusable(filters.kept)

    text = EspnetText(directory, filters.kept, options, builder)
    uses_text = options.batch_type in ("folded", "length", "numel") or options.encoder or options.input_layer
    if uses_text and options.tokenizer != "bpe":
        builder.assume(f"text lengths are in {options.tokenizer} tokens; for BPE, give --token-type bpe and --bpemodel")
    if tokens is None and "numel" in (options.batch_type, options.valid_batch_type):
        tokens = text.vocabulary_size()
        builder.assume(f"the token list has {tokens:,} entries")
    folds = (*options.fold_length, *(_SAMPLE_FOLD, _TOKEN_FOLD)[len(options.fold_length) :])
    shapes = [InputShape(samples, 1, folds[0]), InputShape(text.lengths, tokens or 1, folds[1])]
    return EspnetInputs(directory.examples, filters.kept, shapes, text=text, audio=audio)


def _samples(
    directory: DirectoryExamples, filters: ExampleFilter, options: EspnetOptions, builder: ForecastBuilder
) -> tuple[Floats, Examples]:
    """Each utterance's length, and the lines that give it."""
    if directory.data.get("utt2num_samples"):
        samples = directory.numbers("utt2num_samples")
        directory.remove(filters, ~(abs(samples) <= LARGEST_NUMBER), "no length in utt2num_samples")
        return np.where(filters.kept, samples, 0), directory.located_in("utt2num_samples")
    return np.rint(directory.durations(builder)[0] * options.fs), directory.examples


def _limit_durations(filters: ExampleFilter, samples: Floats, table: Examples, options: EspnetOptions) -> None:
    def amount(rows: Ints) -> str:
        return duration(samples[rows].sum() / options.fs)

    def too_short(rows: Ints) -> tuple[str, str]:
        shortest = samples[rows].min()
        cause = f"too short, with a duration of {options.min_wav_duration:g} s or less ({amount(rows)} in all)"
        if shortest <= 0:
            return cause, "remove the utterances without audio; no limit keeps them"
        return cause, f"give asr.sh `--min_wav_duration {math.floor((shortest - 1) / options.fs * 1000) / 1000:g}`"

    def too_long(rows: Ints) -> tuple[str, str]:
        longest = samples[rows].max() / options.fs
        cause = f"too long, with a duration of {options.max_wav_duration:g} s or more ({amount(rows)} in all)"
        return cause, f"give asr.sh `--max_wav_duration {math.floor(longest) + 1}`, or cut them into segments"

    filters.remove(samples <= int(options.min_wav_duration * options.fs), too_short, table)
    filters.remove(samples >= int(options.max_wav_duration * options.fs), too_long, table)


def shape_files_in(folder: Path) -> list[Path]:
    """The shape files that asr.sh passes from a statistics folder."""
    texts = sorted(folder.glob("text_shape.*"))
    if len(texts) > 1:
        raise DoctorError(f"{folder}: holds {listed([text.name for text in texts])}; choose with --train-shape-file")
    return [folder / "speech_shape", *(texts or folder.glob("text_shape"))]


def from_shape_files(paths: Sequence[Path], options: EspnetOptions, builder: ForecastBuilder) -> EspnetInputs:
    tables = [read_table(path) for path in (paths[:1] if options.batch_type in ("unsorted", "sorted") else paths)]
    first = tables[0]
    examples = Examples(first.path, first.line_numbers(np.arange(len(first))), first.keys)
    kept = np.ones(len(first), bool)
    faults = builder.fatal_count
    folds: Sequence[int | None] = options.fold_length if options.batch_type == "folded" else ()
    if folds and len(folds) != len(tables):
        message = f"{counted(len(folds), 'fold length')} for {counted(len(tables), 'shape file')}"
        builder.add_fatal(
            SHAPES_DISAGREE.finding(message, file=first.path, hint="give one `--fold_length` for each file")
        )
    shapes = []
    for table, fold in zip(tables, chain(folds, repeat(None))):
        _check_lines(table, builder)
        rows = _rows_for(first, table, builder)
        if len(table) and (shape := _shape(table, fold, options, builder)):
            shapes.append(shape._replace(lengths=picked(shape.lengths, rows, 0)))
    return EspnetInputs(examples, kept, shapes if builder.fatal_count == faults else None)


def with_categories(inputs: EspnetInputs, path: Path, builder: ForecastBuilder) -> EspnetInputs:
    """Group the examples by a utt2category file."""
    table, ids = read_table(path), inputs.examples.ids
    assert isinstance(ids, Column)
    rows = table.keys.find(ids)
    if (absent := inputs.kept & (rows < 0)).any():
        message = f"keys are mismatched: {path} lacks {listed(ids.take(absent))}"
        builder.add_fatal(
            inputs.examples.finding(SHAPES_DISAGREE, absent, message, hint="give every utterance a category")
        )
        return inputs._replace(shapes=None)
    # asr.sh filters a data directory's tables, but nothing filters the file for a sampler that is given shape files.
    if not inputs.text and (surplus := ids.find(table.keys) < 0).any():
        message = f"keys are mismatched: {inputs.examples.file} lacks {listed(table.keys.take(surplus))}"
        builder.add_fatal(table.finding(SHAPES_DISAGREE, surplus, message, hint="delete their categories"))
        return inputs._replace(shapes=None)
    kept = np.flatnonzero(inputs.kept)
    category = table.values.take(rows[kept]).distinct()[1]
    order = np.argsort(category, kind="stable")
    return inputs._replace(categories=np.split(kept[order], np.flatnonzero(np.diff(category[order])) + 1))


def _check_lines(table: Table, builder: ForecastBuilder) -> None:
    for offsets, cause, hint in (
        (table.layout.blank_lines, "a blank line", "delete the blank lines"),
        (table.layout.marks, "a byte order mark, which becomes part of the id", "save the file without it"),
    ):
        offsets = offsets[offsets < len(table.content)]
        if len(offsets):
            line = table.line_at(offsets[0])
            builder.add_fatal(MALFORMED.finding(cause, file=table.path, line=line, count=len(offsets), hint=hint))
    repeats = np.flatnonzero(table.keys.first_rows() != np.arange(len(table)))
    if len(repeats):
        builder.add_fatal(table.finding(SHAPES_DISAGREE, repeats, f"{quoted(table.keys[repeats[0]])} is listed twice"))


def _rows_for(first: Table, table: Table, builder: ForecastBuilder) -> Ints:
    """For each row of the first shape file, the row of another with the same id."""
    if table is first or (len(table) == len(first) and table.keys.equals(first.keys).all()):
        return np.arange(len(first))
    rows = table.keys.find(first.keys)
    for having, lacking, absent in ((first, table, rows < 0), (table, first, first.keys.find(table.keys) < 0)):
        if absent.any():
            message = f"keys are mismatched: {lacking.path} lacks {listed(having.keys.take(absent))}"
            builder.add_fatal(having.finding(SHAPES_DISAGREE, absent, message))
    return rows


def _shape(table: Table, fold: int | None, options: EspnetOptions, builder: ForecastBuilder) -> InputShape | None:
    lengths, dimensions = _split_at_comma(table)
    kinds, kind_of = dimensions.distinct()
    widths = np.array([_width(kind) for kind in kinds])[kind_of]
    numbers = lengths.numbers()
    bad = ~((numbers >= 0) & (numbers <= LARGEST_NUMBER)) | np.isnan(widths)
    bad |= _holding(table, lengths, b".") | _holding(table, lengths, b"e")
    if bad.any():
        if options.batch_type != "unsorted":
            message = f"{quoted(table.values[np.argmax(bad)])} is not of the form length[,dimension] in whole numbers"
            builder.add_fatal(table.finding(MALFORMED, bad, message))
        return None
    if options.batch_type == "numel" and len(kinds) > 1:
        odd = kind_of != np.argmax(np.bincount(kind_of))
        message = f"the dimensions differ between lines, as in {quoted(table.values[np.argmax(odd)])}"
        builder.add_fatal(table.finding(SHAPES_DISAGREE, odd, message))
    if fold is None:
        fold = _TOKEN_FOLD if "text" in table.name else _FRAME_FOLD if widths[0] > MOST_CHANNELS else _SAMPLE_FOLD
        if options.batch_type == "folded":
            builder.assume(f"the fold length of {table.name} is {fold}")
    return InputShape(numbers, float(widths[0]), fold)


def _first_offsets(table: Table, column: Column, needle: bytes) -> Ints:
    """The offset of the first `needle` in each string of the column, or of the string's end if it has none."""
    offsets = np.append(table.search(needle)[0], len(table.data))
    return np.minimum(offsets[np.searchsorted(offsets, column.starts)], column.ends)


def _holding(table: Table, column: Column, needle: bytes) -> Flags:
    return _first_offsets(table, column, needle) < column.ends


def _split_at_comma(table: Table) -> tuple[Column, Column]:
    """The lengths, and the rest of each value from the comma on."""
    values = table.values
    commas = _first_offsets(table, values, b",")
    return Column(table.data, values.starts, commas), Column(table.data, commas, values.ends)


def _width(dimensions: str) -> float:
    try:
        return math.prod(float(int(size)) for size in dimensions.split(",")[1:])
    except (ValueError, OverflowError):
        return math.nan
