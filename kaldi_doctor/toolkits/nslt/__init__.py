"""The batch forecast for nslt."""
