"""Faults of what is said: the characters and words of transcripts, and the samples of audio."""
