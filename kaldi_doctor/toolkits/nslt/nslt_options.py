"""The options of nslt, under its own names and defaults."""

# ruff: noqa: RUF009 (`option_field` returns a dataclass field)

from dataclasses import dataclass
from pathlib import Path

from kaldi_doctor.toolkits.batching.loader_options import MediaLoaderOptions, option_field


@dataclass(frozen=True, kw_only=True)
class NsltOptions(MediaLoaderOptions):
    src: str | None = option_field(None, "The suffix of the folder lists. By default that of INPUT.")
    tgt: str = option_field("de", "The suffix of the translations.")
    train_prefix: str | None = option_field(None, "By default INPUT without its suffix.")
    dev_prefix: str | None = option_field(None, "The prefix of the development set.")
    test_prefix: str | None = option_field(None, "The prefix of the test set.")
    vocab_prefix: str | None = option_field(None, "The prefix of the vocabulary.")
    out_dir: Path | None = option_field(None, "The model folder, whose saved hparams override these options.")
    src_max_len: int = option_field(300, "A video must have fewer frames.", 1)
    tgt_max_len: int = option_field(50, "A translation must have fewer words.", 1)
    batch_size: int = option_field(1, "Changes no count: one video is one step.", 1)
