"""What the tests of `explain` share."""

import re
from pathlib import Path

from kaldi_doctor.logs.explain import explain

SAMPLES = [
    tuple(sample.split("\n", 1))
    for path in sorted((Path(__file__).parent / "logs/samples").iterdir())
    for sample in re.split(r"(?m)^== ", path.read_text(encoding="utf-8"))[1:]
]
"""The name of a signature and a log that shows it."""

HEADER = "# some-program\n# Started at Mon Mar  4 10:00:00 UTC 2024\n#\n"


def job(body, status=0):
    """A log as run.pl writes it."""
    trailer = f"# Ended (code {status}) at Mon Mar  4 10:00:09 UTC 2024, elapsed time 9 seconds\n"
    return f"{HEADER}{body}\n# Accounting: time=9 threads=1\n{trailer}"


def kaldi(level, message, program="some-program"):
    return f"{level} ({program}[5.5]:main():{program}.cc:1) {message}"


def wrapped(text, width=80):
    lines = text.split("\n")
    return "\n".join(line[start : start + width] for line in lines for start in range(0, len(line) or 1, width))


def joined(text):
    return text.replace("\n", " ")


def explain_text(folder, text):
    path = folder / "pasted.txt"
    path.write_bytes(text if isinstance(text, bytes) else text.encode(errors="surrogateescape"))
    return explain(path)
