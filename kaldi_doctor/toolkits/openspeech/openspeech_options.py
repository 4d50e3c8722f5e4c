"""The options of OpenSpeech, under its own names and defaults."""

# ruff: noqa: RUF009 (`option_field` returns a dataclass field)

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from kaldi_doctor.toolkits.batching.loader_options import MediaLoaderOptions, option_field


@dataclass(frozen=True, kw_only=True)
class OpenspeechOptions(MediaLoaderOptions):
    dataset: Literal["ksponspeech", "librispeech", "aishell"] = option_field("ksponspeech", "The data module.")
    dataset_path: Path | None = option_field(None, "The folder of the audio. Without it, no audio is checked.")
    test_dataset_path: Path | None = option_field(None, "The folder of KsponSpeech's test audio.")
    unit: str | None = option_field(None, "The tokenizer. With kspon_grapheme, the manifest is read as cp949.")
    batch_size: int = option_field(32, "Items in a batch.", 1)
    sampler: str = option_field("else", "smart sorts by length; any other name shuffles.")
    apply_spec_augment: bool = option_field(True, "List every training line twice.")
    ksponspeech_train_num: int = option_field(620_000, "The constant of this name, if you edited it.")
    ksponspeech_valid_num: int = option_field(2545, "Likewise.")
    librispeech_train_num: int = option_field(281_241, "Likewise.")
    librispeech_valid_num: int = option_field(5567, "Likewise.")
    aishell_train_num: int = option_field(120_098, "Likewise.")
    aishell_valid_num: int = option_field(14_326, "Likewise.")
