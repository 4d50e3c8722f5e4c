"""The batch forecast for OpenSpeech."""
