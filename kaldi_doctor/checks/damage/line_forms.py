"""What one whole line of a table looks like."""

from kaldi_doctor.tables.schema import KNOWN, holds_paths


def fields_wanted(name: str) -> int | None:
    """None for transcripts, commands, lists and side tables, whose lines have any number."""
    spec = KNOWN.get(name)
    return (spec.fields or (2 if spec.role == "descriptive" else None)) if spec else None


def is_whole_line(name: str, line: bytes) -> bool:
    fields = line.split()
    if holds_paths(name):
        return len(fields) > 1 and (fields[-1].endswith(b"|") or (len(fields) == 2 and not fields[1].endswith(b"/")))
    return len(fields) == (fields_wanted(name) or max(len(fields), 1))
