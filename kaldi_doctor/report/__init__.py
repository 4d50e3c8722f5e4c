"""The figures of a directory: the tables of `stats`, and what the HTML report shows."""
