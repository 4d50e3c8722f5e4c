"""The transcripts against a lang directory."""
