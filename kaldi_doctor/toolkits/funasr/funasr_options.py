"""The options of FunASR, under its own names and defaults."""

# ruff: noqa: RUF009 (`option_field` returns a dataclass field)

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from kaldi_doctor.toolkits.batching.loader_options import ConfiguredOptions, option_field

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
class FunasrOptions(ConfiguredOptions):
    valid_data_set_list: Path | None = option_field(
        None, "The validation set, in any form that INPUT takes.", key="valid_data_set_list"
    )
    funasr_version: Literal["current", "2024"] = option_field("current", "Version 1.4.3, or commit e971e000 of 2024.")
    dataset: Literal["AudioDataset", "AudioDatasetHotword", "SenseVoiceDataset", "SenseVoiceCTCDataset"] = option_field(
        "AudioDataset", "The SenseVoice datasets halve a batch that is over budget.", key="dataset"
    )
    batch_sampler: FunasrSampler = option_field(
        "BatchSampler", "EspnetStyleBatchSampler, BatchSampler or an alias of it.", key="dataset_conf.batch_sampler"
    )
    batch_type: Literal["example", "length", "token"] | None = option_field(
        None, "By default token for EspnetStyleBatchSampler, else example.", key="dataset_conf.batch_type"
    )
    batch_size: int | None = option_field(
        None, "Examples or frames in a rank's batch. By default 1, or 6000 frames.", 1, key="dataset_conf.batch_size"
    )
    sort_size: int = option_field(
        -1, "Above 0, BatchSampler sorts runs of this many examples for each rank.", -1, key="dataset_conf.sort_size"
    )
    batch_size_sample_max: int = option_field(
        200, "The most examples in a batch, with --sort-size.", 1, key="dataset_conf.batch_size_sample_max"
    )
    shuffle: bool = option_field(True, "Shuffle the training set.", key="dataset_conf.shuffle")
    drop_last: bool = option_field(False, "Discard the last, incomplete batch.", key="dataset_conf.drop_last")
    min_source_length: int = option_field(0, "The smallest source_len kept.", key="dataset_conf.min_source_length")
    max_source_length: int = option_field(2048, "The largest source_len kept.", key="dataset_conf.max_source_length")
    min_target_length: int = option_field(0, "The smallest target_len kept.", key="dataset_conf.min_target_length")
    max_target_length: int = option_field(2048, "The largest target_len kept.", key="dataset_conf.max_target_length")
    max_token_length: int | None = option_field(
        None, "The largest source_len + target_len kept. By default 2200.", key="dataset_conf.max_token_length"
    )
    frontend: Literal["WavFrontend", "wav_frontend", "WavFrontendOnline", "WhisperFrontend"] | None = option_field(
        None, "By default WhisperFrontend for SenseVoiceDataset, else WavFrontend.", key="frontend"
    )
    do_pad_trim: bool = option_field(
        False, "WhisperFrontend makes every input 3000 frames long.", key="frontend_conf.do_pad_trim"
    )
    lfr_n: int = option_field(6, "WavFrontend keeps one frame in this many.", 1, key="frontend_conf.lfr_n")
    max_epoch: int | None = option_field(
        None, "Epochs to replay for the ranges. By default 10, fewer if large.", 1, 1000
    )
    data_split_num: int = option_field(1, "The parts in which an epoch is read.", 1, key="dataset_conf.data_split_num")
    tokenizer: str | None = option_field(
        None,
        "For the CTC check. By default SentencepiecesTokenizer with --bpemodel, else CharTokenizer.",
        key="tokenizer",
    )
    token_type: Literal["char", "bpe"] | None = option_field(None, "Another way to name one of those two.")
    bpemodel: Path | None = option_field(None, "The sentencepiece model.", key="tokenizer_conf.bpemodel")
    seg_dict: Path | None = option_field(
        None, "Each word's tokens (CharTokenizer).", key="tokenizer_conf.seg_dict tokenizer_conf.seg_dict_file"
    )
    encoder: str | None = option_field(None, "The encoder. It turns the CTC check on.", key="encoder")
    input_layer: str | None = option_field(
        None, "The encoder's subsampling, such as conv2d. It turns the CTC check on.", key="encoder_conf.input_layer"
    )
    ctc_weight: float | None = option_field(
        None, "With 0 there is no CTC check. By default 0.5, and 1 for SenseVoice.", key="model_conf.ctc_weight"
    )
    ignore_nan_grad: bool = option_field(True, "Leave out an infinite CTC loss.", key="ctc_conf.ignore_nan_grad")

    @property
    def sense_voice(self) -> bool:
        return self.dataset.startswith("SenseVoice")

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
