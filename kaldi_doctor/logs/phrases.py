"""The wording of a signature: phrases with fields, and the causes that one message can have."""

import re
import shlex
from collections.abc import Callable, Sequence
from typing import NamedTuple

from kaldi_doctor.core.wording import shortened
from kaldi_doctor.logs.command_templates import PLACEHOLDERS
from kaldi_doctor.logs.template import Fields

_OPTIONAL = re.compile(r"\[([^\[\]]*)\]")
_FIELD = re.compile(r"\{(\w+)\}")

RuleCodes = str | tuple[str, ...]
"""A rule, or several if it depends on the details which of them reports the fault."""


class PossibleCause(NamedTuple):
    cause: str
    sign: str
    """What the user can observe that tells it from the other causes. It follows the word "if"."""
    cure: str
    caught_by: RuleCodes = ()
    when: Callable[[Fields], object] | None = None
    """A test of the log's fields. If it fails, the log rules this cause out."""


def rule_codes(rules: RuleCodes) -> tuple[str, ...]:
    return (rules,) if isinstance(rules, str) else rules


def fill_phrase(phrase: str, fields: Fields, escape: Callable[[str], str] = shortened) -> str:
    """Put the fields in. A part in square brackets is left out if it names a field that the log lacks."""
    known = {"dir": PLACEHOLDERS["dir"], **fields}
    kept = _OPTIONAL.sub(lambda part: part[1] if set(_FIELD.findall(part[1])) <= known.keys() else "", phrase)
    return _FIELD.sub(lambda name: known[name[1]] and escape(known[name[1]]), kept)


def fill_advice(phrase: str, fields: Fields) -> str:
    """Users paste parts of the advice into a shell, so the fields are quoted."""
    return fill_phrase(phrase, fields, shlex.quote)


def caught_phrase(rules: RuleCodes) -> str:
    *others, last = rule_codes(rules)
    return f"caught before a run by the rule {', '.join(others)}{' or ' if others else ''}{last}"


def _capitalised(text: str) -> str:
    """The name of a file or program, such as cmvn.scp, stays as it is."""
    return text[0].upper() + text[1:] if text.split()[0].isalpha() else text


def cause_sentences(causes: Sequence[PossibleCause]) -> list[str]:
    """Several causes are numbered, and each has its sign. One that the log leaves alone needs neither."""
    sentences = [f"the log allows {len(causes)} causes"] if len(causes) > 1 else []
    for number, each in enumerate(causes, 1):
        if len(causes) > 1:
            sentences += [f"({number}) {_capitalised(each.cause)}", f"If {each.sign}, {each.cure}"]
        else:
            sentences.append(f"{each.cause}: {each.cure}")
        if each.caught_by:
            sentences.append(f"This is {caught_phrase(each.caught_by)}")
    return sentences
