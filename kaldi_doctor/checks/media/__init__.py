"""Faults of the audio and matrices that scp tables point at."""
