"""The batch forecast for Lua fairseq."""
