"""Kaldi's text tables as numpy columns over their raw bytes."""
