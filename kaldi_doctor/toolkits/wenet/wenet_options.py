"""The options of WeNet, under the names and defaults of its config."""

# ruff: noqa: RUF009 (`option_field` returns a dataclass field)

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.toolkits.batching.loader_options import LARGEST_NUMBER, ConfiguredOptions, option_field

_MOST_WORKERS = 16_384
_MOST_WAITING = 10_000
"""With this many examples waiting in its buckets, WeNet gives up on full batches, which is not modelled."""


def _data_field(default: Any, key: str, help: str, least: float = 0, most: float = LARGEST_NUMBER) -> Any:
    return option_field(default, help, least, most, key=" ".join(f"dataset_conf.{each}" for each in key.split()))


@dataclass(frozen=True, kw_only=True)
class WenetOptions(ConfiguredOptions):
    CLOSED_SECTIONS = ("dataset_conf.filter_conf",)

    cv_data: Path | None = option_field(None, "The validation set, in any form that INPUT takes.")
    num_workers: int | None = option_field(None, "The loader's workers on each rank. By default 1.", 1, 1024)
    train_engine: Literal["torch_ddp", "torch_fsdp", "deepspeed"] = option_field(
        "torch_ddp", "With the other two, all ranks stop when the first has finished."
    )
    min_length: float = _data_field(10, "filter_conf.min_length", "The shortest audio kept, in units of 10 ms.")
    max_length: float = _data_field(10240, "filter_conf.max_length", "The longest audio kept, in units of 10 ms.")
    token_min_length: int = _data_field(1, "filter_conf.token_min_length", "The fewest tokens kept.")
    token_max_length: int = _data_field(200, "filter_conf.token_max_length", "The most tokens kept.")
    min_output_input_ratio: float = _data_field(
        0.0005, "filter_conf.min_output_input_ratio", "The fewest tokens for each 10 ms."
    )
    max_output_input_ratio: float = _data_field(
        1, "filter_conf.max_output_input_ratio", "The most tokens for each 10 ms."
    )
    batch_type: Literal["static", "dynamic", "bucket"] = _data_field(
        "static", "batch_conf.batch_type", "How batches are cut."
    )
    batch_size: int | None = _data_field(None, "batch_conf.batch_size", "Examples in a rank's batch (static).", 1)
    max_frames_in_batch: int = _data_field(
        12000, "batch_conf.max_frames_in_batch", "Padded frames in a rank's batch (dynamic).", 1
    )
    bucket_boundaries: tuple[int, ...] = _data_field(
        (), "batch_conf.bucket_boundaries", "The frames at which a bucket ends; repeat it for each (bucket)."
    )
    bucket_batch_sizes: tuple[int, ...] = _data_field(
        (), "batch_conf.bucket_batch_sizes", "A bucket's batch size; repeat it for each (bucket).", 1
    )
    list_shuffle: bool = _data_field(True, "list_shuffle", "Shuffle the lines before they are dealt to the workers.")
    list_shuffle_size: int | None = _data_field(
        None, "list_shuffle_conf.shuffle_size", "The buffer of that shuffle. By default all lines.", 1
    )
    shuffle: bool = _data_field(True, "shuffle", "Each worker shuffles its examples.")
    shuffle_size: int | None = _data_field(None, "shuffle_conf.shuffle_size", "The buffer of that shuffle.", 1)
    sort: bool = _data_field(True, "sort", "Each worker sorts runs of examples by length.")
    sort_size: int | None = _data_field(None, "sort_conf.sort_size", "The examples in such a run.", 1)
    speed_perturb: bool = _data_field(False, "speed_perturb", "Play each example at 0.9, 1.0 or 1.1 times its speed.")
    spec_trim: bool = _data_field(False, "spec_trim", "Cut a random number of frames from the end of each example.")
    spec_trim_max_t: int = _data_field(20, "spec_trim_conf.max_t", "The most frames that it cuts.", 1)
    channel: int = _data_field(0, "singal_channel_conf.channel", "The channel that is used.")
    resample_rate: int = _data_field(16000, "resample_conf.resample_rate", "The rate of the features.", 1000, 10**7)
    feats_type: Literal["fbank", "mfcc", "log_mel_spectrogram"] = _data_field("fbank", "feats_type", "The features.")
    frame_length: float = _data_field(
        25, "fbank_conf.frame_length mfcc_conf.frame_length", "In milliseconds (fbank, mfcc).", 2, 10**4
    )
    frame_shift: float = _data_field(
        10, "fbank_conf.frame_shift mfcc_conf.frame_shift", "In milliseconds (fbank, mfcc).", 1, 10**4
    )
    n_fft: int = _data_field(400, "log_mel_spectrogram_conf.n_fft", "In samples (log_mel_spectrogram).", 2)
    hop_length: int = _data_field(160, "log_mel_spectrogram_conf.hop_length", "In samples (log_mel_spectrogram).", 1)
    padding: int = _data_field(0, "log_mel_spectrogram_conf.padding", "Samples added (log_mel_spectrogram).")
    pad_or_trim: bool = _data_field(
        False, "log_mel_spectrogram_conf.pad_or_trim", "Make every input --max-duration long (log_mel_spectrogram)."
    )
    max_duration: int = _data_field(30, "log_mel_spectrogram_conf.max_duration", "That length in seconds.", 1, 10**5)
    token_type: Literal["char", "bpe", "sentencepiece", "paraformer", "whisper"] | None = option_field(
        None, "The tokenizer. By default bpe with --bpemodel, else char.", key="tokenizer"
    )
    bpemodel: Path | None = option_field(
        None, "The sentencepiece model.", key="tokenizer_conf.bpe_path tokenizer_conf.model_path"
    )
    symbol_table: Path | None = option_field(None, "The tokens' labels.", key="tokenizer_conf.symbol_table_path")
    non_lang_syms: Path | None = option_field(
        None, "A list of symbols such as <NOISE> that are one token.", key="tokenizer_conf.non_lang_syms_path"
    )
    seg_dict: Path | None = option_field(None, "Each word's tokens (paraformer).", key="tokenizer_conf.seg_dict_path")
    split_with_space: bool = option_field(False, "Each word is a token (char).", key="tokenizer_conf.split_with_space")
    encoder: str | None = option_field(None, "The encoder. It turns the CTC check on.", key="encoder")
    input_layer: str | None = option_field(
        None, "The encoder's subsampling, such as conv2d. It turns the CTC check on.", key="encoder_conf.input_layer"
    )
    ctc_weight: float = option_field(0.5, "With 0 there is no CTC check.", key="model_conf.ctc_weight")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.world_size * self.workers > _MOST_WORKERS:
            raise DoctorError(f"world_size x num_workers is above the limit of {_MOST_WORKERS:,}")
        if self.batch_type == "bucket" and len(self.bucket_batch_sizes) != len(self.bucket_boundaries) + 1:
            raise DoctorError("bucket_batch_sizes needs one more value than bucket_boundaries")
        if self.batch_type == "bucket" and sum(self.bucket_batch_sizes) > _MOST_WAITING:
            raise DoctorError(f"the sum of bucket_batch_sizes is above the limit of {_MOST_WAITING:,}")

    @property
    def workers(self) -> int:
        return self.num_workers or 1

    @property
    def tokenizer(self) -> str:
        return self.token_type or ("bpe" if self.bpemodel else "char")
