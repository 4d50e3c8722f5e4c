"""The batches of Lua fairseq."""

import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, listed
from kaldi_doctor.tables.arrays import Flags, Floats, Ints
from kaldi_doctor.toolkits.batching.adapter import ToolkitAdapter
from kaldi_doctor.toolkits.batching.batch_forecast import BatchForecast, SplitForecast
from kaldi_doctor.toolkits.batching.batches import Batches, by_length, packed, run_sizes
from kaldi_doctor.toolkits.batching.builder import ForecastBuilder
from kaldi_doctor.toolkits.batching.common_rules import MALFORMED, NOT_CHECKED, UNPAIRED
from kaldi_doctor.toolkits.batching.counting import count_split, split_without_batches
from kaldi_doctor.toolkits.batching.examples import Examples
from kaldi_doctor.toolkits.batching.filters import ExampleFilter, check_not_empty
from kaldi_doctor.toolkits.batching.manifest_lines import line_blocks
from kaldi_doctor.toolkits.batching.missing_paths import existing_path, missing_file
from kaldi_doctor.toolkits.fairseq_lua.fairseq_lua_options import FairseqLuaOptions
from kaldi_doctor.toolkits.fairseq_lua.inputs import INDEX_DAMAGED, text_lengths, torchnet_lengths

SOURCE_TOO_LONG = Rule(
    "fairseq-source-too-long",
    "error",
    "A source sentence is longer than the position table of Lua fairseq's fconv, conv and avgpool models.",
    effect="the position lookup goes out of range at that batch",
    advice="train with `-maxsourcelen 1022`, and delete such pairs from the validation and test sets",
)

_SETS = ("train", "valid", "test")
_LONGEST_SOURCE = 1022
_INDEX_NAME = re.compile(r"\w+\.(.+)-(.+)\.\1\.idx")
_FEWEST_PAIRS_TO_ALIGN = 8


def forecast_fairseq_lua(source: str | os.PathLike[str], options: FairseqLuaOptions | None = None) -> BatchForecast:
    """Forecast from the training text of either language, or from the binarized folder or a file in it."""
    options, builder, path = options or FairseqLuaOptions(), ForecastBuilder("fairseq"), existing_path(source)
    if path.suffix in (".idx", ".bin"):
        path = path.parent
    binarized = path.is_dir() and not options.trainpref
    read = partial(torchnet_lengths, builder=builder) if binarized else text_lengths
    for name, files in (_indexes if binarized else _texts)(path, options, builder):
        for file, side in zip(files, ("source", "target")):
            if not file.is_file():
                builder.add_fatal(missing_file(file, f"the {name} {side}"))
        sources, targets = (read(file) if file.is_file() else None for file in files)
        if sources is not None and targets is not None:
            builder.splits[name] = _split(name, files, sources, targets, options, builder)
    return builder.forecast()


def _indexes(folder: Path, options: FairseqLuaOptions, builder: ForecastBuilder) -> Iterator[tuple[str, list[Path]]]:
    pairs = sorted({match.groups() for name in os.listdir(folder) if (match := _INDEX_NAME.fullmatch(name))})
    fitting = [
        pair for pair in pairs if options.sourcelang in (None, pair[0]) and options.targetlang in (None, pair[1])
    ]
    source, target = fitting[0] if len(fitting) == 1 else (options.sourcelang or "de", options.targetlang or "en")
    if not any(folder.glob("*.idx")):
        raise DoctorError(f"{folder}: holds no .idx files; for text, give the training file, such as train.{source}")
    if pairs and (source, target) not in pairs:
        found = listed(["-".join(pair) for pair in pairs])
        raise DoctorError(f"{folder}: holds {found}, not {source}-{target}; give --sourcelang and --targetlang")
    for language in (source, target):
        if not (dictionary := folder / f"dict.{language}.th7").is_file():
            builder.add_fatal(missing_file(dictionary, "the dictionary"))
    for name in _SETS:
        yield name, [folder / f"{name}.{source}-{target}.{language}.idx" for language in (source, target)]


def _texts(path: Path, options: FairseqLuaOptions, builder: ForecastBuilder) -> Iterator[tuple[str, list[Path]]]:
    target = options.targetlang or "en"
    source = options.sourcelang or (path.suffix[1:] if path.suffix[1:] not in ("", target) else "de")
    train = options.trainpref or os.path.splitext(path)[0]
    folder, stem = os.path.split(train)
    for name, given in zip(_SETS, (train, options.validpref, options.testpref)):
        prefix = given or os.path.join(folder, stem.replace("train", name) if "train" in stem else name)
        files = [Path(f"{prefix}.{language}") for language in (source, target)]
        if given or any(file.exists() for file in files):
            yield name, files
        else:
            builder.add(
                NOT_CHECKED.finding(
                    f"no {name} set was found", file=files[0], hint=f"give its prefix with `--{name}pref`"
                )
            )


def _split(
    name: str, files: list[Path], sources: Ints, targets: Ints, options: FairseqLuaOptions, builder: ForecastBuilder
) -> SplitForecast:
    examples = Examples.numbered(files[0], len(sources))
    filters = ExampleFilter(examples, builder)
    if len(sources) != len(targets):
        builder.add_fatal(_unpaired(files, sources, targets))
        return split_without_batches(filters.kept, options.world_size)
    if name == "train" and options.maxsourcelen:
        cause = f"the source is longer than maxsourcelen {options.maxsourcelen:,}, counting its end token"
        filters.remove(
            sources > options.maxsourcelen, lambda rows: (cause, f"train with `-maxsourcelen {sources[rows].max()}`")
        )
    kept = filters.kept
    if not check_not_empty(name, files[0], kept, builder, "fairseq has no batch to run"):
        return split_without_batches(kept, options.world_size)
    if (blank := kept & (targets == 1)).any():
        message = f"{counted(int(blank.sum()), 'target sentence')} with no words"
        effect = "fairseq stops at that batch: bad argument #2 to 'narrow' (out of range) in makeInput"
        hint = "delete these lines from the text of both languages, then preprocess"
        builder.add_fatal(
            Examples.numbered(files[1], len(kept)).finding(MALFORMED, blank, message, effect=effect, hint=hint)
        )
    _check_positions(examples, kept & (sources > _LONGEST_SOURCE), options, builder)
    batches = _batches(name == "train", np.flatnonzero(kept), sources, targets, options)
    shard_sizes = -(-batches.sizes // options.world_size)
    ranks = batches.shared(batches.positions // batches.per_row(shard_sizes), options.world_size)
    # Batches are padded before they are cut into shards.
    return count_split(kept, ranks, sources, _per_example(batches, batches.longest(sources), len(kept)))


def _per_example(batches: Batches, values: Floats, examples: int) -> Floats:
    result = np.zeros(examples)
    result[batches.rows] = batches.per_row(values)
    return result


def _check_positions(examples: Examples, long: Flags, options: FairseqLuaOptions, builder: ForecastBuilder) -> None:
    if long.any() and options.model != "blstm":
        message = (
            f"{counted(int(long.sum()), 'source')} of more than {_LONGEST_SOURCE} tokens, which only blstm can take"
        )
        certain = options.model is not None
        builder.add(
            examples.finding(SOURCE_TOO_LONG, long, message, severity=None if certain else "warning"), fatal=certain
        )


def _batches(training: bool, rows: Ints, sources: Ints, targets: Ints, options: FairseqLuaOptions) -> Batches:
    size, tokens = options.batchsize * options.world_size, options.maxbatch * options.world_size
    longer_side = np.maximum(sources, targets)
    order = by_length(rows, 4096 * sources + targets if training else sources)
    if not training:
        buckets = Batches(order, run_sizes(sources[order]))
        batches = buckets.in_pieces(np.full(len(buckets), size))
    elif tokens and options.commit == "7a6fff0":
        batches = packed(order, longer_side, tokens)
        return batches.take(batches.sizes > 0)
    else:
        batches = Batches.of_size(order, size)
    if not tokens:
        return batches
    piece_sizes, longest = batches.sizes.copy(), batches.longest(longer_side)
    while (over := (piece_sizes * longest > tokens) & (piece_sizes > 1)).any():
        piece_sizes[over] //= 2
    return batches.in_pieces(piece_sizes)


def _unpaired(files: list[Path], sources: Ints, targets: Ints) -> Finding:
    (short_file, short), (long_file, long) = sorted(zip(files, (sources, targets)), key=lambda side: len(side[1]))
    message = f"{long_file.name} has {counted(len(long), 'sentence')} but {short_file.name} has {len(short):,}"
    hint = "compare the line counts before and after each step, such as BPE, then preprocess again"
    if short_file.suffix != ".idx" and any(re.search(rb"\r[^\n]", block) for block in line_blocks(short_file)):
        message += ", and holds bare CRs, which fairseq does not take for line ends"
    line = None
    if (long[len(short) :] == 1).all():
        message += "; the extra lines at its end are blank"
        line, hint = len(short) + 1, "delete them, then preprocess again"
    elif len(short) >= _FEWEST_PAIRS_TO_ALIGN:
        line = _first_unmatched_line(short, long)
        message += f"; going by their lengths, the pairs fall out of step near sentence {line:,}"
    effect = "preprocessing accepts this, and training then stops with 'inconsistent index data size'"
    return UNPAIRED.finding(message, file=long_file, line=line, count=len(long) - len(short), effect=effect, hint=hint)


def _first_unmatched_line(short: Ints, long: Ints) -> int:
    """Estimate the line from which the two files no longer match.

    A sentence and its translation have similar lengths. This finds the line before which the lengths fit matching
    pairs best, and after which they fit pairs that are shifted by one line, or unrelated.
    """
    own, other = np.log(short), np.log(long)
    own, other = own - own.mean(), other - other.mean()
    in_step = abs(own - other[: len(own)])
    if len(long) - len(short) == 1:
        slipped = abs(own - other[1:])
    else:
        slipped = 0.5 * np.full(len(own), abs(own - np.roll(other[: len(own)], len(own) // 2)).mean())
    return int(np.argmin(np.cumsum(np.append(0, in_step - slipped)))) + 1


ADAPTER = ToolkitAdapter(
    summary="Lua fairseq. INPUT is the binarized folder or the training text.",
    example="data-bin/iwslt14 -sourcelang de -targetlang en -maxbatch 1200",
    options=FairseqLuaOptions,
    forecast=forecast_fairseq_lua,
    rules=(SOURCE_TOO_LONG, INDEX_DAMAGED),
    one_dash=True,
)
