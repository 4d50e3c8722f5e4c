"""Samples, durations and frames of each utterance."""
