"""Letters that Unicode can write in two ways: composed or in parts, and plain or in a form such as full-width."""

import re
import unicodedata
from collections.abc import Iterator
from functools import partial
from typing import Literal

import numpy as np

from kaldi_doctor.checks.content.characters import code_points
from kaldi_doctor.checks.content.spelling.written_text import Misspelt, WrittenText
from kaldi_doctor.core.wording import quoted
from kaldi_doctor.tables.arrays import Ints

_decomposed = partial(unicodedata.normalize, "NFD")
_composed = partial(unicodedata.normalize, "NFC")
_plain = partial(unicodedata.normalize, "NFKC")

_VARIANT_TAGS = ("<wide>", "<narrow>", "<font>", "<isolated>", "<initial>", "<medial>", "<final>")
_LIGATURES, _RADICALS = range(0xFB00, 0xFB07), range(0x2F00, 0x2FD6)
_WORD_SIGNS = range(0xFDF0, 0xFE00)
"""Arabic ligatures of whole words, which are written on purpose."""
_SHADDA, _ARABIC_VOWELS = "\u0651", frozenset(map(chr, range(0x64B, 0x651)))
_CONVENTION = 10
"""A variant that is this many times commoner than the plain form is the corpus's way of writing."""


def mixed_forms(text: WrittenText) -> Iterator[tuple[Misspelt, Literal["NFC", "NFD"]]]:
    """The transcripts in the rarer form, and the normalisation that gives the commoner."""
    faults = [*_twin_code_points(text), *_composed_and_in_parts(text), *_mark_orders(text)]
    if not faults:
        return
    offsets, rare, usual = min(faults, key=lambda fault: fault[0][0])
    example = f"{quoted(text.word_at(offsets[0]))} has {code_points(rare)} where others have {code_points(usual)}"
    rows = text.rows(np.concatenate([fault[0] for fault in faults]))
    yield Misspelt(rows, example), "NFD" if len(usual) > len(rare) and _composed(usual) != usual else "NFC"


def _twin_code_points(text: WrittenText) -> Iterator[tuple[Ints, str, str]]:
    """Such as the Greek letters with an oxia, which are those with a tonos."""
    twins = [each for each in text.alphabet if _composed(each) != each and _composed(each) in text.alphabet]
    if len(offsets := text.offsets(twins)):
        first = text.around(offsets[0])[1][0]
        yield offsets, first, _composed(first)


def _mark_orders(text: WrittenText) -> Iterator[tuple[Ints, str, str]]:
    """Keyboards put the Arabic shadda before its vowel, and both Unicode forms put it after."""
    vowels = text.alphabet.keys() & _ARABIC_VOWELS if _SHADDA in text.alphabet else set()
    rare, usual = sorted((text.pairs(_SHADDA, vowels), text.pairs(vowels, _SHADDA)), key=_occurrences)
    yield from ((offsets, pair, pair[::-1]) for pair, offsets in rare.items() if pair[::-1] in usual)


def _occurrences(pairs: dict[str, Ints]) -> int:
    return sum(map(len, pairs.values()))


def _composed_and_in_parts(text: WrittenText) -> Iterator[tuple[Ints, str, str]]:
    spelt_out = {parts: letter for letter in text.alphabet if len(parts := _decomposed(letter)) > 1}
    if not (marks := {mark for parts in spelt_out for mark in parts[1:]} & text.alphabet.keys()):
        return
    letters_from: dict[str, list[str]] = {}
    for parts, letter in spelt_out.items():
        for end in range(2, len(parts) + 1):
            letters_from.setdefault(parts[:end], []).append(letter)
    # A mark may follow the bare letter, the letter with another mark composed, or that other mark.
    bases = {parts[0] for parts in spelt_out}
    bases |= {letter for parts, letter in spelt_out.items() if parts[0] in bases}
    bases |= set(filter(unicodedata.combining, text.alphabet))
    pairs = [(_in_parts(text, pair, offsets[0]), offsets) for pair, offsets in text.pairs(bases, marks).items()]
    pairs = [(parts, offsets) for parts, offsets in pairs if parts in letters_from]
    if not len(whole := text.offsets({letter for parts, _ in pairs for letter in letters_from[parts]})):
        return
    if sum(len(offsets) for _, offsets in pairs) <= len(whole):
        yield from ((offsets, parts, min(letters_from[parts], key=_size_in_parts)) for parts, offsets in pairs)
    else:
        letter = text.around(whole[0])[1][0]
        yield whole, letter, _decomposed(letter)


def _size_in_parts(letter: str) -> int:
    return len(_decomposed(letter))


def _in_parts(text: WrittenText, pair: str, offset: int) -> str:
    """The letter that a mark makes with what precedes it, perhaps across another mark. Empty if it makes none."""
    if not unicodedata.combining(pair[0]):
        return _decomposed(pair)
    before = _composed(text.around(offset, 16)[0])
    changed = [new for old, new in zip(before, _composed(before + pair[1])) if old != new]
    return _decomposed(changed[0]) if changed else ""


def letter_variants(text: WrittenText) -> Iterator[Misspelt]:
    """Full-width letters, ligatures and the like, in a corpus that also has the plain letters."""
    kinds: dict[str, list[str]] = {}
    for variant in filter(_is_variant, text.alphabet):
        kinds.setdefault(_plain_kind(_plain(variant)[-1]), []).append(variant)
    found = [at for kind, variants in kinds.items() if len(at := _out_of_place(text, kind, variants))]
    if found:
        offsets = np.sort(np.concatenate(found))
        word = text.word_at(offsets[0])
        yield Misspelt(text.rows(offsets), f"{quoted(word)} has {code_points(text.around(offsets[0])[1][0])}")


def _is_variant(character: str) -> bool:
    if ord(character) in _LIGATURES or ord(character) in _RADICALS:
        return True
    is_tagged = character.isalnum() and unicodedata.decomposition(character).startswith(_VARIANT_TAGS)
    return is_tagged and ord(character) not in _WORD_SIGNS


def _plain_kind(plain: str) -> str:
    """A pattern for the plain characters that are like this one."""
    if plain.isascii():
        return "[0-9]" if plain.isdigit() else "[A-Za-z]"
    first = ord(plain) & ~0xFF
    return "[\u4e00-\u9fff]" if "\u4e00" <= plain <= "\u9fff" else f"[{chr(max(first, 0xC0))}-{chr(first + 0xFF)}]"


def _out_of_place(text: WrittenText, plain: str, variants: list[str]) -> Ints:
    in_sample = len(re.findall(plain, text.sample))
    if _CONVENTION * max(in_sample, 1) < sum(map(text.sample.count, variants)):
        return np.zeros(0, int)
    offsets = text.offsets(variants)
    return offsets if in_sample or re.search(plain, text.said_in(text.rows(offsets))) else offsets[:0]
