"""The steps before iteration 0, and the files that they leave."""

from typing import NamedTuple

PHONE_LM_STAGE, DENOMINATOR_STAGE, INIT_STAGE, EGS_STAGE, LDA_STAGE, MODEL_STAGE = range(-6, 0)
"""The values of --stage up to which train.py runs each step."""


class RunLayout(NamedTuple):
    """What a trainer numbers or names in its own way. The defaults are those of train.py."""

    init_stage: int = INIT_STAGE
    egs_stage: int | None = EGS_STAGE
    """None if the recipe runs the egs script itself."""
    lda_stage: int = LDA_STAGE
    model_suffix: str = "mdl"
    egs_suffix: str = "cegs"
    output: str = "output"
    """The node of the network that is trained."""
