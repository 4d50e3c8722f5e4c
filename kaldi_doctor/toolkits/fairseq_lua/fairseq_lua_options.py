"""The options of Lua fairseq, under its own names and defaults."""

from dataclasses import dataclass
from typing import Literal

from kaldi_doctor.toolkits.batching.loader_options import LoaderOptions, option_field


@dataclass(frozen=True, kw_only=True)
class FairseqLuaOptions(LoaderOptions):
    sourcelang: str | None = option_field(None, "By default taken from INPUT, else de.")
    targetlang: str | None = option_field(None, "By default taken from INPUT, else en.")
    trainpref: str | None = option_field(None, "The prefix of the training text. By default INPUT without its suffix.")
    validpref: str | None = option_field(None, "By default the training prefix with valid in the place of train.")
    testpref: str | None = option_field(None, "By default the training prefix with test in the place of train.")
    batchsize: int = option_field(32, "Sentences in a batch, for each GPU.", 1)
    maxbatch: int = option_field(0, "Above 0, the most tokens in a batch, for each GPU.")
    maxsourcelen: int = option_field(0, "Above 0, the longest training source kept, with its end token.")
    model: Literal["avgpool", "blstm", "conv", "fconv"] | None = option_field(
        None, "All but blstm limit the source length."
    )
    commit: Literal["7a6fff0", "b08530a"] = option_field("7a6fff0", "The older b08530a applies --maxbatch by halving.")
