"""The steps of nslt, which translates videos of sign language."""

import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.tables.arrays import Flags, Ints
from kaldi_doctor.toolkits.batching.adapter import ToolkitAdapter
from kaldi_doctor.toolkits.batching.batch_forecast import BatchForecast, SplitForecast
from kaldi_doctor.toolkits.batching.batches import Batches
from kaldi_doctor.toolkits.batching.builder import ForecastBuilder
from kaldi_doctor.toolkits.batching.common_rules import LOADER_FILE_MISSING, MALFORMED, NOT_CHECKED, UNPAIRED
from kaldi_doctor.toolkits.batching.counting import count_split, split_without_batches
from kaldi_doctor.toolkits.batching.examples import Examples
from kaldi_doctor.toolkits.batching.filters import ExampleFilter, check_not_empty
from kaldi_doctor.toolkits.batching.manifest_lines import decoded_lines, line_blocks
from kaldi_doctor.toolkits.batching.missing_paths import existing_path, missing_file, why_not_found
from kaldi_doctor.toolkits.nslt.frame_folders import first_bad_frame, frame_files
from kaldi_doctor.toolkits.nslt.nslt_options import NsltOptions

TEXT_AS_SOURCE = Rule(
    "nslt-text-as-source",
    "error",
    "nslt's source file holds sentences, but only lists of frame folders are implemented.",
    effect="nslt lists a sentence as a folder, and stops with 'No such file or directory'",
    advice="train with `--src sign` and one folder of frames on each line, and delete hparams in the output folder",
)
FRAMES_UNREADABLE = Rule(
    "nslt-frames-unreadable",
    "error",
    "nslt reads every file of a folder as a 227x227 image, and joins folder and name without a slash.",
    effect="nslt stops when it reads that video",
    advice="resize the frames to 227x227, and move any other files out of the folders",
)
FIXED_LENGTH = Rule(
    "nslt-src-max-len-fixed",
    "error",
    "nslt reshapes every video to 300 frames, whatever src_max_len says.",
    effect="the reshape fails on the first video",
    advice="train with `--src_max_len 300`",
)
SAVED_HPARAMS = Rule(
    "nslt-hparams-override",
    "warning",
    "The hparams file in nslt's output folder overrides the command line.",
    effect="nslt uses the saved values, and so does this forecast",
    advice="delete the file, or choose another `--out_dir`",
)

_FRAMES = 300
_ADD_SLASH = r"s{([^/\r\n])(\r*)$}{$1/$2}"
_SAVED = ("src", "tgt", "train_prefix", "dev_prefix", "vocab_prefix", "src_max_len", "tgt_max_len")


def forecast_nslt(source: str | os.PathLike[str], options: NsltOptions | None = None) -> BatchForecast:
    """Forecast from the training list of frame folders."""
    options, builder = options or NsltOptions(), ForecastBuilder("nslt")
    prefix, suffix = os.path.splitext(existing_path(source))
    options = replace(options, src=options.src or suffix[1:], train_prefix=options.train_prefix or prefix)
    options = _with_saved_hparams(options, builder)
    if options.src_max_len != _FRAMES:
        builder.add_fatal(
            FIXED_LENGTH.finding(f"src_max_len is {options.src_max_len:,}, but the shape is fixed at {_FRAMES}")
        )
    if options.vocab_prefix:
        _check_vocabulary(Path(f"{options.vocab_prefix}.{options.tgt}"), builder)
    if unnamed := [f"`--{name}-prefix`" for name in ("dev", "vocab") if not getattr(options, f"{name}_prefix")]:
        builder.add(NOT_CHECKED.finding("nslt needs more files than were named", hint=f"give {' and '.join(unnamed)}"))
    if options.world_size > 1:
        builder.assume("one rank, as nslt has one loader however many GPUs hold its layers")
    for name, given in (("train", options.train_prefix), ("dev", options.dev_prefix), ("test", options.test_prefix)):
        files = [Path(f"{given}.{side}") for side in (options.src, options.tgt) if given]
        for file, side in zip(files, ("source", "target")):
            if not file.is_file():
                builder.add_fatal(missing_file(file, f"the {name} {side}"))
        if files and all(file.is_file() for file in files):
            builder.splits[name] = _split(name, files[0], files[1], options, builder)
    return builder.forecast()


def _with_saved_hparams(options: NsltOptions, builder: ForecastBuilder) -> NsltOptions:
    if options.out_dir is None or not (path := Path(options.out_dir, "hparams")).is_file():
        return options
    try:
        saved = dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError, RecursionError):
        return options  # nslt ignores a file that it cannot load
    changed = {name: saved[name] for name in _SAVED if saved.get(name) not in (None, getattr(options, name))}
    for name, value in changed.items():
        if not isinstance(value, int if name.endswith("_len") else str):
            raise DoctorError(f"{path}: {name} is {quoted(str(value))}, which is of the wrong type")
    if given := [f"{name} is {quoted(str(saved[name]))}" for name in changed if getattr(options, name) is not None]:
        builder.add(SAVED_HPARAMS.finding(f"saved from an earlier run, {', '.join(given)}", file=path))
    return replace(options, **changed)


def _check_vocabulary(path: Path, builder: ForecastBuilder) -> None:
    if not path.is_file():
        builder.add_fatal(missing_file(path, "the vocabulary"))
    elif (entries := sum(1 for _ in decoded_lines(path, builder))) < 3:
        message = f"the vocabulary has {counted(entries, 'line')}; nslt asserts at least 3"
        builder.add_fatal(MALFORMED.finding(message, file=path, hint="list <unk>, <s>, </s> and then the words"))


def _lines(path: Path) -> list[str]:
    """TensorFlow reads bytes, ends a line at LF alone, and leaves out every CR."""
    runs = (os.fsdecode(block.removesuffix(b"\n").replace(b"\r", b"")) for block in line_blocks(path))
    return [line for run in runs for line in run.split("\n")]


def _split(name: str, source: Path, target: Path, options: NsltOptions, builder: ForecastBuilder) -> SplitForecast:
    folders, sentences = _lines(source), _lines(target)
    words = np.array([len(parts := line.split(" ")) - parts.count("") for line in sentences], int)
    if name == "train" and not "".join(folders[len(words) :]).strip():
        del folders[len(words) :]
    paired = np.arange(len(folders)) < len(words)
    if not paired.all() or words[len(folders) :].any():
        builder.add(_unpaired(Examples.numbered(source, len(folders)), Examples.numbered(target, len(words))))
    videos = Examples.numbered(source, len(folders), folders)
    # The test set is used only for inference, which reads every video, with or without a translation.
    used = paired | (name == "test")
    frames = _count_frames(videos, folders, used, builder)
    filters = ExampleFilter(videos, builder, used & (frames >= 0))
    filters.remove(frames == 0, lambda rows: ("the folder has no frames", "extract the frames again"))
    hint = f"cut or subsample them to at most {_FRAMES - 1} frames; the limit cannot be raised"
    filters.remove(
        frames >= options.src_max_len, lambda rows: (f"too long, with {options.src_max_len} frames or more", hint)
    )
    read = filters.kept.copy() if name != "train" else filters.kept
    if name != "test":
        _limit_words(filters, np.resize(words, len(folders)), replace(videos, file=target), options)
    _check_frames(videos, folders, read, options, builder)
    check_not_empty(name, source, filters.kept, builder, "nslt has no video to run", fatal=name != "test")
    if (unlisted := used & (frames < 0)).any():
        return split_without_batches(filters.kept | ~used | unlisted, 1)
    batches = Batches.of_size(np.flatnonzero(filters.kept), 1)
    return count_split(filters.kept | ~used, [batches], frames, np.full(len(frames), _FRAMES))


def _unpaired(source: Examples, target: Examples) -> Finding:
    message = f"{source.file.name} has {counted(len(source), 'line')} but {target.file.name} has {len(target):,}"
    effect = f"nslt silently ignores the unpaired lines at the end; {UNPAIRED.effect}"
    shorter, longer = sorted((source, target), key=len)
    return longer.finding(UNPAIRED, longer.lines > len(shorter), message, effect=effect)


def _limit_words(filters: ExampleFilter, words: Ints, lines: Examples, options: NsltOptions) -> None:
    cause = f"the translation is too long, with tgt_max_len ({options.tgt_max_len}) words or more"
    filters.remove(
        words >= options.tgt_max_len, lambda rows: (cause, f"train with `--tgt_max_len {words[rows].max() + 1}`"), lines
    )
    filters.remove(words == 0, lambda rows: ("the translation is empty", "translate them, or delete both lines"), lines)


def _count_frames(videos: Examples, folders: list[str], used: Flags, builder: ForecastBuilder) -> Ints:
    """The number of files in each folder, or -1 where nslt fails to list it."""
    frames = np.array([-1 if (files := frame_files(folder)) is None else len(files) for folder in folders], int)
    if len(absent := np.flatnonzero(used & (frames < 0))):
        first = folders[absent[0]]
        sentences = sum(_reads_as_text(folders[row]) for row in absent)
        if 2 * sentences > np.count_nonzero(used) and (frames < 0).all():
            message = f"the lines are transcripts, such as {quoted(first)}, where folders of frames belong"
            builder.add_fatal(videos.finding(TEXT_AS_SOURCE, absent, message))
        else:
            cause, hint = why_not_found(first) if first.strip() else ("the line is blank", "delete the blank lines")
            if os.path.exists(first):
                cause, hint = f"{quoted(first)} is not a readable folder", "list a folder of frames for each video"
            message = f"{counted(len(absent), 'folder')} of frames cannot be listed: {cause}"
            builder.add_fatal(videos.finding(LOADER_FILE_MISSING, absent, message, hint=hint))
    return frames


def _reads_as_text(line: str) -> bool:
    return bool(line.strip()) and "/" not in line and "\\" not in line


def _check_frames(
    videos: Examples, folders: list[str], read: Flags, options: NsltOptions, builder: ForecastBuilder
) -> None:
    rows = np.flatnonzero(read).tolist()
    if bare := [row for row in rows if not folders[row].endswith("/")]:
        message = f"{counted(len(bare), 'folder')} without a final slash, such as {quoted(folders[bare[0]])}"
        hint = Hint("add the slashes with", ["perl", "-i", "-pe", _ADD_SLASH, videos.file])
        builder.add_fatal(videos.finding(FRAMES_UNREADABLE, np.array(bare), message, hint=hint))
    if options.level == "tables":
        return
    if bad := {row: frame for row in rows if (frame := first_bad_frame(frame_files(folders[row]) or []))}:
        first = next(iter(bad.values()))
        message = (
            f"{counted(len(bad), 'folder')} with a file that is not a 227x227 image: {quoted(first.path)} {first.fault}"
        )
        builder.add_fatal(videos.finding(FRAMES_UNREADABLE, np.array(list(bad)), message))


ADAPTER = ToolkitAdapter(
    summary="nslt. INPUT is the training list of frame folders.",
    example="Data/train.sign --dev_prefix Data/dev --vocab_prefix Data/vocab",
    options=NsltOptions,
    forecast=forecast_nslt,
    rules=(TEXT_AS_SOURCE, FRAMES_UNREADABLE, FIXED_LENGTH, SAVED_HPARAMS),
)
