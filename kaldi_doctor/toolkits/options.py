"""Each toolkit's settings, under its own names and defaults. The command line is generated from them."""

# ruff: noqa: RUF009 (`setting` returns a dataclass field)

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from kaldi_doctor.core.errors import DoctorError

LARGEST_NUMBER = 10**12
MOST_RANKS = 4096

EspnetBatchType = Literal["unsorted", "sorted", "folded", "length", "numel"]
FunasrSampler = Literal[
    "BatchSampler",
    "EspnetStyleBatchSampler",
    "CustomDistributedBatchSampler",
    "CustomDistributedDynamicBatchSampler",
    "DynamicBatchLocalShuffleSampler",
    "RankFullLocalShuffleBatchSampler",
    "RankFullLocalShuffleDynamicBatchSampler",
]


def setting(default: Any, help: str, least: float = 0, most: float = LARGEST_NUMBER) -> Any:
    return field(default=default, metadata={"help": help, "range": (least, most)})


def choices(kind: Any) -> tuple[str, ...]:
    """The values that a Literal allows, also inside `| None`."""
    if get_origin(kind) is Literal:
        return get_args(kind)
    return tuple(choice for inner in get_args(kind) for choice in choices(inner))


@dataclass(frozen=True, kw_only=True)
class Options:
    world_size: int = setting(1, "The number of ranks (GPUs).", 1, MOST_RANKS)

    def __post_init__(self) -> None:
        for option in fields(self):
            given, allowed = getattr(self, option.name), choices(option.type)
            least, most = option.metadata["range"]
            if allowed and given is not None and given not in allowed:
                raise DoctorError(f"{option.name} is {given!r}, not one of {', '.join(allowed)}")
            for value in given if isinstance(given, tuple | list) else [given]:
                if isinstance(value, int | float) and not least <= value <= most:
                    raise DoctorError(f"{option.name} is {value}, outside {least:,} to {most:,}")


@dataclass(frozen=True, kw_only=True)
class MediaOptions(Options):
    level: Literal["tables", "headers"] = setting("headers", "With tables, no audio or image file is opened.")


@dataclass(frozen=True, kw_only=True)
class EspnetOptions(MediaOptions):
    valid_set: Path | None = setting(None, "The validation set, in any form that INPUT takes.")
    train_shape_file: tuple[Path, ...] = setting((), "A shape file of the training set; repeat it, speech first.")
    valid_shape_file: tuple[Path, ...] = setting((), "A shape file of the validation set; repeat it likewise.")
    batch_type: EspnetBatchType = setting("folded", "The sampler.")
    batch_size: int = setting(20, "Examples in a batch over all ranks (unsorted, sorted, folded).", 1)
    batch_bins: int = setting(1_000_000, "The size of a batch over all ranks (length, numel).", 1)
    valid_batch_type: EspnetBatchType | None = setting(None, "By default, as for training.")
    valid_batch_size: int | None = setting(None, "By default, as for training.", 1)
    valid_batch_bins: int | None = setting(None, "By default, as for training.", 1)
    fold_length: tuple[int, ...] = setting((), "One for each shape file. By default 80000 (features: 800) and 150.", 1)
    min_batch_size: int = setting(1, "The smallest batch. With several ranks, their number takes its place.", 1)
    sort_in_batch: Literal["descending", "ascending"] = setting("descending", "The order within a batch.")
    drop_last_iter: bool = setting(False, "Discard the last, incomplete batch.")
    num_iters_per_epoch: int | None = setting(None, "A fixed number of training steps in an epoch.", 1)
    utt2category_file: Path | None = setting(None, "The training set's utt2category, if it is not in INPUT.")
    fs: int = setting(16000, "The sampling rate, such as 16000 or 16k.", 1, 10**7)
    min_wav_duration: float = setting(0.1, "Utterances of a data directory must be longer, in seconds.", 0, 10**9)
    max_wav_duration: float = setting(20.0, "Utterances of a data directory must be shorter, in seconds.", 0, 10**9)
    token_type: Literal["char", "word"] = setting("char", "How text is counted. For BPE, give the shape files.")


@dataclass(frozen=True, kw_only=True)
class FunasrOptions(MediaOptions):
    valid_data_set_list: Path | None = setting(None, "The validation set, in any form that INPUT takes.")
    funasr_version: Literal["current", "2024"] = setting("current", "Version 1.4.3, or commit e971e000 of 2024.")
    dataset: Literal["AudioDataset", "SenseVoiceDataset", "SenseVoiceCTCDataset"] = setting(
        "AudioDataset", "The SenseVoice datasets halve a batch that is over budget."
    )
    batch_sampler: FunasrSampler = setting("BatchSampler", "EspnetStyleBatchSampler, or BatchSampler by any name.")
    batch_type: Literal["example", "length", "token"] | None = setting(
        None, "By default token for EspnetStyleBatchSampler, else example."
    )
    batch_size: int | None = setting(None, "Examples or frames in a rank's batch. By default 1, or 6000 frames.", 1)
    sort_size: int = setting(-1, "Above 0, BatchSampler sorts runs of this many examples for each rank.", -1)
    batch_size_sample_max: int = setting(200, "The most examples in a batch, with --sort-size.", 1)
    shuffle: bool = setting(True, "Shuffle the training set.")
    drop_last: bool = setting(False, "Discard the last, incomplete batch.")
    min_source_length: int = setting(0, "The smallest source_len kept.")
    max_source_length: int = setting(2048, "The largest source_len kept.")
    min_target_length: int = setting(0, "The smallest target_len kept.")
    max_target_length: int = setting(2048, "The largest target_len kept.")
    max_token_length: int | None = setting(None, "The largest source_len + target_len kept. By default 2200.")
    frontend: Literal["WavFrontend", "WhisperFrontend"] | None = setting(
        None, "By default WhisperFrontend for SenseVoiceDataset, else WavFrontend."
    )
    do_pad_trim: bool = setting(False, "WhisperFrontend makes every input 3000 frames long.")
    lfr_n: int = setting(6, "WavFrontend keeps one frame in this many.", 1)
    max_epoch: int | None = setting(None, "Epochs to replay for the ranges. By default 10, fewer if large.", 1, 1000)

    @property
    def current(self) -> bool:
        return self.funasr_version == "current"

    @property
    def espnet_style(self) -> bool:
        return self.batch_sampler == "EspnetStyleBatchSampler"

    @property
    def unit(self) -> str:
        """The batch type in force."""
        return self.batch_type or ("token" if self.espnet_style else "example")

    @property
    def budget(self) -> int:
        """The batch size in force."""
        return self.batch_size or (1 if self.unit == "example" else 6000)

    @property
    def whisper(self) -> bool:
        return self.frontend == "WhisperFrontend" if self.frontend else self.dataset == "SenseVoiceDataset"


@dataclass(frozen=True, kw_only=True)
class OpenspeechOptions(MediaOptions):
    dataset: Literal["ksponspeech", "librispeech", "aishell"] = setting("ksponspeech", "The data module.")
    dataset_path: Path | None = setting(None, "The folder of the audio. Without it, no audio is checked.")
    test_dataset_path: Path | None = setting(None, "The folder of KsponSpeech's test audio.")
    unit: str | None = setting(None, "The tokenizer. With kspon_grapheme, the manifest is read as cp949.")
    batch_size: int = setting(32, "Items in a batch.", 1)
    sampler: str = setting("else", "smart sorts by length; any other name shuffles.")
    apply_spec_augment: bool = setting(True, "List every training line twice.")
    ksponspeech_train_num: int = setting(620_000, "The constant of this name, if you edited it.")
    ksponspeech_valid_num: int = setting(2545, "Likewise.")
    librispeech_train_num: int = setting(281_241, "Likewise.")
    librispeech_valid_num: int = setting(5567, "Likewise.")
    aishell_train_num: int = setting(120_098, "Likewise.")
    aishell_valid_num: int = setting(14_326, "Likewise.")


@dataclass(frozen=True, kw_only=True)
class FairseqLuaOptions(Options):
    sourcelang: str | None = setting(None, "By default taken from INPUT, else de.")
    targetlang: str | None = setting(None, "By default taken from INPUT, else en.")
    trainpref: str | None = setting(None, "The prefix of the training text. By default INPUT without its suffix.")
    validpref: str | None = setting(None, "By default the training prefix with valid in the place of train.")
    testpref: str | None = setting(None, "By default the training prefix with test in the place of train.")
    batchsize: int = setting(32, "Sentences in a batch, for each GPU.", 1)
    maxbatch: int = setting(0, "Above 0, the most tokens in a batch, for each GPU.")
    maxsourcelen: int = setting(0, "Above 0, the longest training source kept, with its end token.")
    model: Literal["avgpool", "blstm", "conv", "fconv"] | None = setting(None, "All but blstm limit the source length.")
    commit: Literal["7a6fff0", "b08530a"] = setting("7a6fff0", "The older b08530a applies --maxbatch by halving.")


@dataclass(frozen=True, kw_only=True)
class NsltOptions(MediaOptions):
    src: str | None = setting(None, "The suffix of the folder lists. By default that of INPUT.")
    tgt: str = setting("de", "The suffix of the translations.")
    train_prefix: str | None = setting(None, "By default INPUT without its suffix.")
    dev_prefix: str | None = setting(None, "The prefix of the development set.")
    test_prefix: str | None = setting(None, "The prefix of the test set.")
    vocab_prefix: str | None = setting(None, "The prefix of the vocabulary.")
    out_dir: Path | None = setting(None, "The model folder, whose saved hparams override these options.")
    src_max_len: int = setting(300, "A video must have fewer frames.", 1)
    tgt_max_len: int = setting(50, "A translation must have fewer words.", 1)
    batch_size: int = setting(1, "Changes no count: one video is one step.", 1)
