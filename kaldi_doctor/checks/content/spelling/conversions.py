"""What a wrong conversion leaves behind: UTF-8 that was decoded as something else, and HTML entities."""

import re
from collections.abc import Iterator
from functools import cache

import numpy as np

from kaldi_doctor.checks.content.spelling.written_text import Misspelt, WrittenText
from kaldi_doctor.core.wording import quoted
from kaldi_doctor.tables.arrays import Ints

# The encodings that UTF-8 is mistaken for, each with what it makes of the first bytes of the likely characters.
_MISREADINGS = {"cp1252": "".join(map(chr, range(0xC2, 0xF1))), "cp1251": "\u0420\u0421", "mac_roman": "√"}
_CONTINUATIONS = range(0x80, 0xC0)
_EXAMPLES = 3
_MOST_TRIED = 10

_ENTITY = r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,30});"
_MOSES_ESCAPES = ("&apos;", "&quot;", "&amp;", "&lt;", "&gt;", "&#124;", "&#91;", "&#93;")
_HABIT = 20


@cache
def _bytes_by_character(encoding: str) -> dict[str, int]:
    """Windows reads a byte that its code page lacks as a control character, as Latin-1 reads all below 0xA0."""
    controls = {chr(byte): byte for byte in range(0x80, 0xA0)}
    own = zip(bytes(range(0x80, 0x100)).decode(encoding, "replace"), range(0x80, 0x100))
    return controls | {character: byte for character, byte in own if character != "\ufffd"}


def garbled_text(text: WrittenText) -> Iterator[Misspelt]:
    """Such as cafÃ©. Each pair of characters that could start such a sequence is judged by a few of its uses."""
    found: list[tuple[Ints, str]] = []
    for encoding, leads in _MISREADINGS.items():
        if not (firsts := text.alphabet.keys() & set(leads)):
            continue
        seconds = {each for each, byte in _bytes_by_character(encoding).items() if byte in _CONTINUATIONS}
        for pair, offsets in text.pairs(firsts, seconds & text.alphabet.keys()).items():
            uses = offsets[:: max(len(offsets) // _MOST_TRIED, 1)].tolist()
            whole = [offset for offset in uses if _is_whole_sequence(pair[0] + text.around(offset)[1][:3], encoding)]
            if 2 * len(whole) > len(uses) and any(_is_garbled(text, pair, offset) for offset in whole[:_EXAMPLES]):
                found.append((offsets, encoding))
    if found:
        offsets = np.sort(np.concatenate([offsets for offsets, _ in found]))
        word = text.word_at(offsets[0])
        meant = f" for {quoted(restored)}" if (restored := _restored(word)) != word else ""
        yield Misspelt(text.rows(offsets), f"{quoted(word)}{meant}")


def _is_whole_sequence(characters: str, encoding: str) -> bool:
    content = bytes(_bytes_by_character(encoding).get(character, 0) for character in characters)
    return content.decode(errors="replace")[0] != "\ufffd"


def _is_garbled(text: WrittenText, pair: str, offset: int) -> bool:
    before, after = text.around(offset)
    if pair[1] in "”»" and re.search(r"(?<!\S)[“„«]", before):
        return False  # a quotation that ends in a capital, as “IRMÃ” does
    return _restored(before + after).count(pair) < (before + after).count(pair)


def _restored(garbled: str) -> str:
    import ftfy

    return ftfy.fix_encoding(garbled)


def html_entities(text: WrittenText) -> Iterator[Misspelt]:
    if not len(rows := text.rows(text.offsets("&"))):
        return
    from html import entities, unescape

    # The Moses tokenizer, which translation recipes use, escapes every apostrophe. Then no word has two spellings.
    is_tokenised = text.sample.count("&apos;") >= _HABIT and "'" not in text.sample

    def fault_of(entity: str) -> str | None:
        if not (entity[1] == "#" or entity[1:] in entities.html5) or (is_tokenised and entity in _MOSES_ESCAPES):
            return None
        return f"{quoted(entity)} for {quoted(unescape(entity))}"

    yield from text.misspelt(rows, re.compile(_ENTITY, re.ASCII), fault_of)
