"""The bounds on reading a script. Passing one is an error that names it."""

LARGEST_FILE = 1 << 20
LONGEST_VALUE = 1 << 20
MOST_WORDS = 10_000
MOST_ROUNDS = 10_000
MOST_STEPS = 200_000
MOST_TEXT = 50_000_000
"""The characters of all expansions together."""
DEEPEST = 40


class LimitError(Exception):
    """Whoever knows the line that is being read turns this into a message."""


def within(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise LimitError(f"passes the limit of {limit:,} {what}")
