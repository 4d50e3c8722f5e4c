"""Readings of level full, kept between runs."""
