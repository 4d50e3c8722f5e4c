"""Reading what a run needs besides the data directory, and noting what has to be assumed where it is absent."""
