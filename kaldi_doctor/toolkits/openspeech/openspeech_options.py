"""The options of OpenSpeech, under its own names and defaults."""

# ruff: noqa: RUF009 (`option_field` returns a dataclass field)

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from kaldi_doctor.toolkits.batching.loader_options import MediaLoaderOptions, option_field

_EDITED = "The constant of this name, if you edited it."


@dataclass(frozen=True, kw_only=True)
class OpenspeechOptions(MediaLoaderOptions):
    dataset: Literal["ksponspeech", "librispeech", "aishell"] = option_field("ksponspeech", "The data module.")
    dataset_path: Path | None = option_field(None, "The folder of the audio. Without it, no audio is checked.")
    test_dataset_path: Path | None = option_field(None, "The folder of KsponSpeech's test audio.")
    unit: str | None = option_field(None, "The tokenizer. With kspon_grapheme, the manifest is read as cp949.")
    batch_size: int = option_field(32, "Items in a batch.", 1)
    sampler: str = option_field("else", "smart sorts by length; any other name shuffles.")
    apply_spec_augment: bool = option_field(True, "List every training line twice.")
    ksponspeech_train_num: int = option_field(620_000, _EDITED)
    ksponspeech_valid_num: int = option_field(2545, _EDITED)
    librispeech_train_num: int = option_field(281_241, _EDITED)
    librispeech_valid_num: int = option_field(5567, _EDITED)
    aishell_train_num: int = option_field(120_098, _EDITED)
    aishell_valid_num: int = option_field(14_326, _EDITED)
