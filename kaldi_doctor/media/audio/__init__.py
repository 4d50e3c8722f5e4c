"""Audio files and the pipes that produce audio."""
