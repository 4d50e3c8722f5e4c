"""The options of ESPnet2, under its own names and defaults."""

# ruff: noqa: RUF009 (`option_field` returns a dataclass field)

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from kaldi_doctor.toolkits.batching.loader_options import ConfiguredOptions, option_field

EspnetBatchType = Literal["unsorted", "sorted", "folded", "length", "numel"]


@dataclass(frozen=True, kw_only=True)
class EspnetOptions(ConfiguredOptions):
    valid_set: Path | None = option_field(None, "The validation set, in any form that INPUT takes.")
    train_shape_file: tuple[Path, ...] = option_field(
        (), "A shape file of the training set; repeat it for each file, speech first."
    )
    valid_shape_file: tuple[Path, ...] = option_field(
        (), "A shape file of the validation set; repeat it for each file."
    )
    batch_type: EspnetBatchType = option_field("folded", "The sampler.", key="batch_type")
    batch_size: int = option_field(
        20, "Examples in a batch over all ranks (unsorted, sorted, folded).", 1, key="batch_size"
    )
    batch_bins: int = option_field(
        1_000_000, "The size of a batch over all ranks (length, numel).", 1, key="batch_bins"
    )
    valid_batch_type: EspnetBatchType | None = option_field(
        None, "By default, as for training.", key="valid_batch_type"
    )
    valid_batch_size: int | None = option_field(None, "By default, as for training.", 1, key="valid_batch_size")
    valid_batch_bins: int | None = option_field(None, "By default, as for training.", 1, key="valid_batch_bins")
    fold_length: tuple[int, ...] = option_field(
        (), "One for each shape file. By default 80000 (features: 800) and 150.", 1, key="fold_length"
    )
    min_batch_size: int = option_field(
        1, "The smallest batch. With several ranks, the number of ranks is used instead.", 1, key="min_batch_size"
    )
    sort_in_batch: Literal["descending", "ascending"] = option_field(
        "descending", "The order within a batch.", key="sort_in_batch"
    )
    drop_last_iter: bool = option_field(False, "Discard the last, incomplete batch.", key="drop_last_iter")
    num_iters_per_epoch: int | None = option_field(
        None, "A fixed number of training steps in an epoch.", 1, key="num_iters_per_epoch"
    )
    utt2category_file: Path | None = option_field(None, "The training set's utt2category, if it is not in INPUT.")
    fs: int = option_field(16000, "The sampling rate, such as 16000 or 16k.", 1, 10**7, key="frontend_conf.fs")
    min_wav_duration: float = option_field(0.1, "Utterances of a data directory must be longer, in seconds.", 0, 10**9)
    max_wav_duration: float = option_field(
        20.0, "Utterances of a data directory must be shorter, in seconds.", 0, 10**9
    )
    token_type: Literal["char", "word", "bpe"] | None = option_field(
        None, "How text is counted. By default bpe with --bpemodel, else char.", key="token_type"
    )
    bpemodel: Path | None = option_field(None, "The sentencepiece model.", key="bpemodel")
    non_linguistic_symbols: Path | None = option_field(
        None, "A list of symbols such as <noise> that are one token (char).", key="non_linguistic_symbols"
    )
    iterator_type: Literal["sequence"] = option_field("sequence", "No other is modelled.", key="iterator_type")
    encoder: str | None = option_field(None, "The encoder. It turns the CTC check on.", key="encoder")
    input_layer: str | None = option_field(
        None, "The encoder's subsampling, such as conv2d. It turns the CTC check on.", key="encoder_conf.input_layer"
    )
    postencoder: str | None = option_field(None, "With one, the CTC check is not made.", key="postencoder")
    frontend: str = option_field("default", "With another, the CTC check is not made.", key="frontend")
    hop_length: int = option_field(128, "The samples between the frontend's frames.", 1, key="frontend_conf.hop_length")
    ctc_weight: float = option_field(0.5, "With 0 there is no CTC check.", key="model_conf.ctc_weight")
    zero_infinity: bool = option_field(
        True, "Take an infinite CTC loss for zero.", key="ctc_conf.ignore_nan_grad ctc_conf.zero_infinity"
    )

    @property
    def tokenizer(self) -> str:
        return self.token_type or ("bpe" if self.bpemodel else "char")
