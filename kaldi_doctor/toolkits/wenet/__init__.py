"""The batch forecast for WeNet."""
