"""A model of bash that follows values through a script. It starts no program and writes no file."""
