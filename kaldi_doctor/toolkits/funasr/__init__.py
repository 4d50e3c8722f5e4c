"""The batch forecast for FunASR."""
