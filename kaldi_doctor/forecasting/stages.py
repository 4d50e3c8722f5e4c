"""The values of --stage up to which each step before iteration 0 is run."""

PHONE_LM_STAGE, DENOMINATOR_STAGE, INIT_STAGE, EGS_STAGE, LDA_STAGE, MODEL_STAGE = range(-6, 0)
