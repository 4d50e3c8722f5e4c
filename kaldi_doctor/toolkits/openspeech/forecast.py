"""The batches of OpenSpeech."""

import os
import re
from pathlib import Path

import numpy as np

from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.tables.arrays import Floats
from kaldi_doctor.toolkits.batching.adapter import ToolkitAdapter
from kaldi_doctor.toolkits.batching.audio_files import read_audio_files
from kaldi_doctor.toolkits.batching.batch_forecast import BatchForecast, SplitForecast
from kaldi_doctor.toolkits.batching.batches import Batches, by_length
from kaldi_doctor.toolkits.batching.builder import ForecastBuilder
from kaldi_doctor.toolkits.batching.common_rules import AUDIO_UNUSABLE, NOT_CHECKED
from kaldi_doctor.toolkits.batching.counting import count_split, note_padding
from kaldi_doctor.toolkits.batching.examples import Examples
from kaldi_doctor.toolkits.batching.manifest_lines import BadLine, parsed_lines
from kaldi_doctor.toolkits.openspeech.openspeech_options import OpenspeechOptions

SHORT_MANIFEST = Rule(
    "openspeech-manifest-short",
    "error",
    "OpenSpeech splits its manifest at fixed line numbers, so a short one leaves the later parts empty.",
    effect="training stops at once, with ZeroDivisionError in PyTorch Lightning 1.6.1, or because validation is empty",
    advice="edit the counts in the dataset's lit_data_module.py, or delete a partial manifest so that it is made again",
)

_TOKEN_IDS = re.compile(r"-?\d+(?: -?\d+)*")
_SUFFIXES = ("pcm", "wav", "flac")
_ZEROS = "OpenSpeech only warns, and pairs each transcript with 1000 frames of zeros"
_ZEROS_SECONDS = 10.0


def forecast_openspeech(source: str | os.PathLike[str], options: OpenspeechOptions | None = None) -> BatchForecast:
    """Forecast from a manifest of audio path, text and token ids."""
    options, builder, path = options or OpenspeechOptions(), ForecastBuilder("OpenSpeech"), Path(source)
    encoding = "cp949" if options.unit == "kspon_grapheme" else "utf-8"
    names = list(parsed_lines(path, _audio_name, None, builder, encoding))
    train = getattr(options, f"{options.dataset}_train_num")
    valid = getattr(options, f"{options.dataset}_valid_num")
    if names or not builder.fatal_count:
        _check_parts(path, len(names), train, valid, options, builder)
    if options.world_size > 1:
        builder.assume("the default dp mode, in which one process loads for all GPUs")
    if options.dataset_path is None and options.level != "tables":
        builder.add(
            NOT_CHECKED.finding("no audio was checked", file=path, hint="give its folder with `--dataset-path`")
        )
    lines = np.arange(1, len(names) + 1)
    for part, span in (
        ("train", slice(train)),
        ("valid", slice(train, train + valid)),
        ("test", slice(train + valid, None)),
    ):
        examples = Examples(path, lines[span], [name or "" for name in names[span]])
        builder.splits[part] = _split(part, examples, _seconds(part, examples, names[span], options, builder), options)
    if options.sampler != "smart":
        note_padding(builder.splits["train"], path, "train with `trainer.sampler=smart`", builder)
    return builder.forecast()


def _audio_name(line: str) -> str | None:
    fields = line.split("\t")
    if len(fields) != 3:
        if not line.strip():
            raise BadLine("a blank line, where 3 fields are expected", "delete the blank lines")
        cause = f"too {'few' if len(fields) < 3 else 'many'} fields: {len(fields)} between tabs, where 3 are expected"
        raise BadLine(cause, "write: audio path, tab, text, tab, token ids")
    if not _TOKEN_IDS.fullmatch(fields[2]):
        cause = "are not whole numbers between single spaces" if fields[2] else "field is empty"
        raise BadLine(
            f"the token ids {cause}", "write the ids with one space between them and none after, or delete it"
        )
    return fields[0]


def _check_parts(
    path: Path, lines: int, train: int, valid: int, options: OpenspeechOptions, builder: ForecastBuilder
) -> None:
    held_out, constant = max(lines // 20, 1), options.dataset.upper()
    hint = (
        f"set {constant}_TRAIN_NUM = {lines - 2 * held_out} and {constant}_VALID_NUM = {held_out} in "
        f"openspeech/datasets/{options.dataset}/lit_data_module.py; if the manifest is partial, delete it so that it "
        "is made again"
        if lines >= 3
        else "delete the manifest, which is never rebuilt while it exists, and check the dataset's path"
    )
    has = f"the manifest has {counted(lines, 'line')} and the first {train:,} go to training"
    if lines <= train or not train or not valid:
        empty = "validation" if lines and train else "training"
        builder.add_fatal(SHORT_MANIFEST.finding(f"{has}, so the {empty} set is empty", file=path, hint=hint))
    elif lines <= train + valid:
        message = f"{has}, the next {valid:,} to validation, so the test set is empty"
        effect = "the test after training has nothing to run on"
        builder.add(SHORT_MANIFEST.finding(message, file=path, hint=hint, effect=effect, severity="warning"))


def _seconds(
    part: str, examples: Examples, names: list[str | None], options: OpenspeechOptions, builder: ForecastBuilder
) -> Floats | None:
    """The length of each line's audio, after reporting the files that OpenSpeech cannot load."""
    own_folder = part == "test" and options.dataset == "ksponspeech"
    folder = options.test_dataset_path if own_folder and options.test_dataset_path else options.dataset_path
    fatal = options.sampler == "smart"
    effect = "the smart sampler raises TypeError when it measures the file" if fatal else _ZEROS
    if foreign := [row for row, name in enumerate(names) if name is not None and not name.endswith(_SUFFIXES)]:
        message = (
            f"{counted(len(foreign), 'file')} not named pcm, wav or flac, such as {quoted(names[foreign[0]] or '')}"
        )
        hint = "convert the audio to one of those formats"
        builder.add(examples.finding(AUDIO_UNUSABLE, np.array(foreign), message, effect=effect, hint=hint), fatal=fatal)
    if folder is None or options.level == "tables":
        return None
    prefix = os.path.join(folder, "LibriSpeech/" if options.dataset == "librispeech" else "")
    known = {row: name for row, name in enumerate(names) if name and name.endswith(_SUFFIXES)}
    rows = np.fromiter(known, np.int64)
    audio = read_audio_files([name if name[0] == "/" else prefix + name for name in known.values()], whole_samples=True)
    if own_folder and not options.test_dataset_path and len(rows) and audio.missing.all():
        message = f"the test audio is not under {folder}, and was not checked"
        builder.add(NOT_CHECKED.finding(message, file=examples.file, hint="give its folder with `--test-dataset-path`"))
        return None
    for chosen, message, hint in audio.faults():
        builder.add(examples.finding(AUDIO_UNUSABLE, rows[chosen], message, effect=effect, hint=hint), fatal=fatal)
    seconds = np.full(len(names), _ZEROS_SECONDS)
    seconds[rows] = np.nan_to_num(audio.seconds, nan=_ZEROS_SECONDS)
    return seconds


def _split(part: str, examples: Examples, seconds: Floats | None, options: OpenspeechOptions) -> SplitForecast:
    items = np.tile(np.arange(len(examples)), 2 if part == "train" and options.apply_spec_augment else 1)
    order = np.random.RandomState(1).permutation(items)
    samples = None if seconds is None else seconds * 16000
    if samples is not None and options.sampler == "smart":
        order = by_length(order, samples)
    split = count_split(np.ones(len(examples), bool), [Batches.of_size(order, options.batch_size)], samples)
    if split.padding is not None and options.sampler != "smart":
        split.random = "the items are shuffled, which changes no count; the padding is that of one shuffle"
    return split


ADAPTER = ToolkitAdapter(
    summary="OpenSpeech. INPUT is the manifest.",
    example="manifest.txt --dataset-path KsponSpeech",
    options=OpenspeechOptions,
    forecast=forecast_openspeech,
    rules=(SHORT_MANIFEST,),
)
