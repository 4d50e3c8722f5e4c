"""The steps of a run that all trainers share, as pure functions of lengths and options. Nothing here opens a file."""
