"""The options of FunASR, under its own names and defaults."""

# ruff: noqa: RUF009 (`option_field` returns a dataclass field)

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from kaldi_doctor.toolkits.batching.loader_options import MediaLoaderOptions, option_field

FunasrSampler = Literal[
    "BatchSampler",
    "EspnetStyleBatchSampler",
    "CustomDistributedBatchSampler",
    "CustomDistributedDynamicBatchSampler",
    "DynamicBatchLocalShuffleSampler",
    "RankFullLocalShuffleBatchSampler",
    "RankFullLocalShuffleDynamicBatchSampler",
]


@dataclass(frozen=True, kw_only=True)
class FunasrOptions(MediaLoaderOptions):
    valid_data_set_list: Path | None = option_field(None, "The validation set, in any form that INPUT takes.")
    funasr_version: Literal["current", "2024"] = option_field("current", "Version 1.4.3, or commit e971e000 of 2024.")
    dataset: Literal["AudioDataset", "SenseVoiceDataset", "SenseVoiceCTCDataset"] = option_field(
        "AudioDataset", "The SenseVoice datasets halve a batch that is over budget."
    )
    batch_sampler: FunasrSampler = option_field(
        "BatchSampler", "EspnetStyleBatchSampler, BatchSampler or an alias of it."
    )
    batch_type: Literal["example", "length", "token"] | None = option_field(
        None, "By default token for EspnetStyleBatchSampler, else example."
    )
    batch_size: int | None = option_field(
        None, "Examples or frames in a rank's batch. By default 1, or 6000 frames.", 1
    )
    sort_size: int = option_field(-1, "Above 0, BatchSampler sorts runs of this many examples for each rank.", -1)
    batch_size_sample_max: int = option_field(200, "The most examples in a batch, with --sort-size.", 1)
    shuffle: bool = option_field(True, "Shuffle the training set.")
    drop_last: bool = option_field(False, "Discard the last, incomplete batch.")
    min_source_length: int = option_field(0, "The smallest source_len kept.")
    max_source_length: int = option_field(2048, "The largest source_len kept.")
    min_target_length: int = option_field(0, "The smallest target_len kept.")
    max_target_length: int = option_field(2048, "The largest target_len kept.")
    max_token_length: int | None = option_field(None, "The largest source_len + target_len kept. By default 2200.")
    frontend: Literal["WavFrontend", "WhisperFrontend"] | None = option_field(
        None, "By default WhisperFrontend for SenseVoiceDataset, else WavFrontend."
    )
    do_pad_trim: bool = option_field(False, "WhisperFrontend makes every input 3000 frames long.")
    lfr_n: int = option_field(6, "WavFrontend keeps one frame in this many.", 1)
    max_epoch: int | None = option_field(
        None, "Epochs to replay for the ranges. By default 10, fewer if large.", 1, 1000
    )

    @property
    def current(self) -> bool:
        return self.funasr_version == "current"

    @property
    def espnet_style(self) -> bool:
        return self.batch_sampler == "EspnetStyleBatchSampler"

    @property
    def unit(self) -> str:
        """The batch type that is given, or else the sampler's default."""
        return self.batch_type or ("token" if self.espnet_style else "example")

    @property
    def budget(self) -> int:
        """The batch size that is given, or else the default for the batch type."""
        return self.batch_size or (1 if self.unit == "example" else 6000)

    @property
    def whisper(self) -> bool:
        return self.frontend == "WhisperFrontend" if self.frontend else self.dataset == "SenseVoiceDataset"
