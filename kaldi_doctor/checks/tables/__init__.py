"""Faults that the text of the tables shows."""
