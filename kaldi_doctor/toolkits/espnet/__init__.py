"""The batch forecast for ESPnet2."""
