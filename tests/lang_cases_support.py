"""A faulty directory for each of the rules on dictionaries, lang directories and scoring files."""

from cases_support import LANG, case

CASES = [
    case("oov-words", LANG, arguments="--lang lang"),
]
