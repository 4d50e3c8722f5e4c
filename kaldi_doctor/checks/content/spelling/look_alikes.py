"""Letters that look the same and are not: of another script inside a word, or two ways to write one sign."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache

import numpy as np

from kaldi_doctor.checks.content.characters import code_points
from kaldi_doctor.checks.content.spelling.written_text import Misspelt, WrittenText
from kaldi_doctor.core.wording import quoted
from kaldi_doctor.tables.arrays import Ints, in_threads

_CYRILLIC = "[\u0400-\u052f]"
# Letters of each script, and the Latin ones that print alike. Greek letters that the IPA borrows are left out.
_LATIN_TWINS = {
    _CYRILLIC: dict(zip("аеорсухіјѕёїАВЕКМНОРСТХІЈЅЁЇ", "aeopcyxijsëïABEKMHOPCTXIJSËÏ")),
    "[\u0370-\u03ff]": dict(zip("ονΑΒΕΖΗΙΚΜΝΟΡΤΥΧ", "ovABEZHIKMNOPTYX")),
}
_OFTEN_BORROWED = "іјѕІЈЅ"
"""Keyboards lack these, so a corpus that never has one uses its Latin twin as a letter of its own."""
_GREEK_AND_CYRILLIC_LEADS = range(0xCE, 0xD5)
_LATIN = "[A-Za-z\u00c0-\u024f]"
_WORD = r"[^\W\d_]+"
_WORD_WITH_APOSTROPHES = rf"{_WORD}(?:['’]{_WORD})*"
_STEM_AND_ENDING = rf"{_LATIN}{{2,}}[\u0370-\u052f]+"

_TWO_WAYS = ("'’", "\u0643\u06a9", "\u064a\u06cc", "şș", "ţț")
"""Apostrophes, the Arabic and the Persian kaf and yeh, and Romanian letters with a cedilla or a comma."""
_YEHS, _SIGN_OF_SEVERAL_YEHS = _TWO_WAYS[2], "\u06d0"  # Pashto and Uyghur tell them apart


def look_alikes(text: WrittenText) -> Iterator[Misspelt]:
    yield from _of_another_script(text)
    yield from _whole_words(text)
    for signs in _TWO_WAYS:
        is_meant = signs == _YEHS and _SIGN_OF_SEVERAL_YEHS in text.alphabet
        if all(sign.isascii() or sign in text.alphabet for sign in signs) and not is_meant:
            yield from _written_two_ways(text, signs)


def _of_another_script(text: WrittenText) -> Iterator[Misspelt]:
    alphabet = "".join(text.alphabet)
    scripts = {script: twins for script, twins in _LATIN_TWINS.items() if re.search(script, alphabet)}
    if not scripts or not len(rows := text.rows(_script_changes(text))):
        return
    known_words = cache(lambda: set(re.findall(_WORD, text.sample + text.said_in(rows))))
    is_spoken = {script: not set(re.findall(script, alphabet)) <= twins.keys() for script, twins in scripts.items()}

    def fault_of(word: str) -> str | None:
        script = next((script for script in scripts if re.search(script, word)), None)
        if not (script and re.search(_LATIN, word)) or not (readings := _readings(text, word, script)):
            return None
        meant = next((reading for reading in readings if reading in known_words()), None)
        if not meant and is_spoken[script] and re.fullmatch(_STEM_AND_ENDING, word):
            return None  # a foreign name with a native ending
        return _difference(word, meant or readings[0])

    # Whole words in which the script changes, so that the others cost nothing.
    mixed = rf"(?<![^\W\d_])[^\W\d_]*?(?:{_LATIN}[\u0370-\u052f]|[\u0370-\u052f]{_LATIN})[^\W\d_]*"
    yield from text.misspelt(rows, re.compile(mixed), fault_of)


def _whole_words(text: WrittenText) -> Iterator[Misspelt]:
    """Such as a Latin c for the Russian preposition: the only word of its script in a sentence, and in lower case."""
    if not re.search(_CYRILLIC, "".join(text.alphabet)) or not len(rows := text.rows(_script_changes(text, gap=1))):
        return
    counts = Counter(re.findall(_WORD, text.sample))
    meant = {
        twin: word
        for word in filter(str.islower, counts)
        for twin in _readings(text, word, _CYRILLIC)
        if counts[twin] < counts[word]
    }
    if not meant:
        return

    def fault_of(line: str) -> str | None:
        if meant.keys().isdisjoint(re.findall(r"\w+", line)):
            return None
        words = re.findall(_WORD, line)
        cyrillic = [word for word in words if re.match(_CYRILLIC, word)]
        fewer = min(cyrillic, [word for word in words if word not in cyrillic], key=len)
        is_alone = len(words) > 2 and len(fewer) == 1 and fewer[0] in meant
        return _difference(fewer[0], meant[fewer[0]]) if is_alone else None

    yield from text.misspelt(rows, re.compile(".+"), fault_of)


def _readings(text: WrittenText, word: str, script: str) -> list[str]:
    """The word in one script alone, where that looks the same. The smaller change comes first."""
    to_latin = _LATIN_TWINS[script]
    from_latin = {latin: own for own, latin in to_latin.items() if own not in _OFTEN_BORROWED or own in text.alphabet}
    options = ((re.findall(script, word), to_latin), (re.findall(_LATIN, word), from_latin))
    return [
        "".join(twins.get(letter, letter) for letter in word)
        for strangers, twins in sorted(options, key=lambda option: len(option[0]))
        if twins.keys() >= set(strangers)
    ]


def _script_changes(text: WrittenText, gap: int = 0) -> Ints:
    """Offsets near which a Latin letter may be `gap` bytes from a Greek or Cyrillic one."""
    data = text.table.data

    def in_block(block: slice) -> Ints:
        content = data[block]
        is_latin = (content | 0x20) - np.uint8(ord("a")) < 26
        is_foreign = content - np.uint8(_GREEK_AND_CYRILLIC_LEADS.start) < len(_GREEK_AND_CYRILLIC_LEADS)
        first, second, third = slice(-2 - gap), slice(1 + gap, -1), slice(2 + gap, None)
        is_change = (is_latin[first] & is_foreign[second]) | (is_foreign[first] & is_latin[third])
        return block.start + np.flatnonzero(is_change & (content[1 + gap : -1] != ord("\n")))

    offsets = np.concatenate(in_threads(in_block, text.table.blocks))
    return np.append(text.in_transcripts(offsets), text.offsets(text.alphabet.keys() & set("ëïËÏ")))


def _written_two_ways(text: WrittenText, signs: str) -> Iterator[Misspelt]:
    """The words with the rarer sign that also occur with the commoner one."""
    places = {sign: text.rows(text.offsets(sign)) for sign in signs}
    usual, rare = sorted(signs, key=lambda sign: -len(places[sign]))
    if not len(places[rare]):
        return
    known_words = set(re.findall(_WORD_WITH_APOSTROPHES, text.said_in(places[usual][:20_000])))

    def fault_of(word: str) -> str | None:
        meant = word.replace(rare, usual)
        return _difference(word, meant) if meant != word and meant in known_words else None

    yield from text.misspelt(places[rare], re.compile(_WORD_WITH_APOSTROPHES), fault_of)


def _difference(word: str, meant: str) -> str:
    written, usual = next(pair for pair in zip(word, meant) if pair[0] != pair[1])
    return f"{quoted(word)} has {code_points(written)} in place of {code_points(usual)}"
