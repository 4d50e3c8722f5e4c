"""Users' text as HTML: escaped, with its hidden characters shown, and in its own direction of writing."""

import re
from collections.abc import Callable, Iterable

from markupsafe import Markup, escape

from kaldi_doctor.core.wording import shell_word, visible, visible_characters
from kaldi_doctor.report.limits import LONGEST_TEXT

_RIGHT_TO_LEFT = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]"
_ESCAPE = r"\\(?:x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8}|[rt])"
_INSIDE_PHRASE = rf"[ .!?\u200c\u200d]|(?<= )(?:[0-9]+|<[A-Za-z]+>)(?= )|{_ESCAPE}"
_PHRASE = re.compile(f"{_RIGHT_TO_LEFT}(?:(?:{_INSIDE_PHRASE})*{_RIGHT_TO_LEFT})*")
"""It ends at a comma, a slash or a dash, so the items of a list and the parts of a path keep their order."""
_QUOTED = re.compile(r"(?<![^ (])'.{1,600}?'(?![^ ,;:.)])")
_CODE = re.compile("`[^`]+`")


def name(text: str) -> Markup:
    """An id, a path or a line of a log, whose parts run from left to right whatever their script."""
    return _left_to_right(visible(_within_limit(text)))


def transcript(text: str, marked: str = "") -> Markup:
    """Runs in the direction of most of its letters. Each place of the `marked` character stands out."""
    text = _within_limit(text)
    if marked:
        # Control characters are escaped by now, so NUL is free to stand for the mark.
        shown = visible_characters(text)
        pieces = "".join("\0" if character == marked else seen for character, seen in zip(text, shown)).split("\0")
        mark = Markup("<mark>{}</mark>").format(_with_escapes(visible(marked)))
        content = mark.join(map(_with_escapes, pieces))
    else:
        content = _with_escapes(visible(text))
    if _is_right_to_left(text):
        return Markup('<bdi class="phrase" dir="rtl">{}</bdi>').format(content)
    return Markup('<bdi dir="ltr">{}</bdi>').format(content)


def message(text: str) -> Markup:
    """An English sentence that may quote users' text."""
    return _by_parts(visible(_within_limit(text)), _QUOTED, _quotation, _left_to_right)


def _quotation(quoted: str) -> Markup:
    """Several words are a transcript, and one may be an id."""
    return transcript(quoted) if " " in quoted and _is_right_to_left(quoted) else _left_to_right(quoted)


def instruction(text: str) -> Markup:
    """A message in which backticks stand around what is to be typed."""
    return _by_parts(text, _CODE, lambda code: Markup("<code>{}</code>").format(name(code[1:-1])), message)


def shell(words: Iterable[str]) -> Markup:
    """Never cut, as it has to run. A line breaks between words rather than at the dashes of an option."""
    parts = []
    for word in words:
        quoted = _by_parts(shell_word(word), _PHRASE, _right_to_left, escape)
        parts.append(quoted if " " in word else Markup("<span>{}</span>").format(quoted))
    return Markup(" ").join(parts)


def _within_limit(text: str) -> str:
    left_out = len(text) - LONGEST_TEXT
    return text if left_out <= 0 else f"{text[:LONGEST_TEXT]}\N{HORIZONTAL ELLIPSIS} ({left_out:,} more characters)"


def _by_parts(
    text: str, pattern: re.Pattern[str], inside: Callable[[str], Markup], outside: Callable[[str], Markup]
) -> Markup:
    parts, end = [], 0
    for found in pattern.finditer(text):
        parts += [outside(text[end : found.start()]), inside(found[0])]
        end = found.end()
    return Markup().join([*parts, outside(text[end:])])


def _left_to_right(text: str) -> Markup:
    return _by_parts(text, _PHRASE, _right_to_left, _with_escapes)


def _right_to_left(text: str) -> Markup:
    return Markup('<bdi dir="rtl">{}</bdi>').format(_with_escapes(text))


def _is_right_to_left(text: str) -> bool:
    """Tags such as <unk> and escapes are not words of the language, so they have no vote."""
    if not (count := len(re.findall(_RIGHT_TO_LEFT, text))):
        return False
    return 2 * count >= sum(map(str.isalpha, re.sub(rf"<\w+>|\[\w+\]|{_ESCAPE}", "", text)))


def _with_escapes(text: str) -> Markup:
    """An escape is isolated, or its Latin letters would split a right-to-left word and swap the halves."""
    return _by_parts(text, re.compile(_ESCAPE), Markup('<bdi class="escape" dir="ltr">{}</bdi>').format, escape)
