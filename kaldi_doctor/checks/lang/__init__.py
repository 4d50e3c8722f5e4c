"""Dictionaries and lang directories, and the transcripts against either."""
