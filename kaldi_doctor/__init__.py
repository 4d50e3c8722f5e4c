"""Check a Kaldi data directory, forecast its training run, repair it, and explain failed logs."""

__version__ = "0.1.0"
