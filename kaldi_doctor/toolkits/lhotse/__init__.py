"""The batch forecast for lhotse."""
