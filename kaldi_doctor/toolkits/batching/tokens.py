"""Count the labels of transcripts. A tokenizer turns a list of transcripts into `Labels`."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, count, islice, repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.tables.arrays import Ints
from kaldi_doctor.tables.column import Column
from kaldi_doctor.toolkits.batching.builder import ForecastBuilder
from kaldi_doctor.toolkits.batching.manifest_lines import decoded_lines
from kaldi_doctor.toolkits.batching.missing_paths import existing_path

LEFT_OUT = -1
"""The label of a token that the toolkit discards."""

_TEXTS_AT_ONCE = 4096
_CODE_POINTS = 0x110000
_LARGEST_MODEL = 256 << 20


class Labels(NamedTuple):
    ids: Ints
    """Those of all the transcripts, end to end."""
    counts: Ints


class LabelCounts(NamedTuple):
    labels: Ints
    repeats: Ints
    """How many labels equal the one before them."""

    @property
    def ctc_frames(self) -> Ints:
        """CTC needs a frame for each label, and one for a blank between equal neighbours."""
        return self.labels + self.repeats


class SymbolTable(NamedTuple):
    ids: Mapping[str, int]
    unknown: int
    """The label of every other token."""


Tokenizer = Callable[[list[str]], Labels]
Splitter = Callable[[list[str]], list[list[str]]]
"""Gives the tokens of each transcript."""


def count_labels(transcripts: Iterable[str], tokenize: Tokenizer) -> LabelCounts:
    remaining, parts = iter(transcripts), [LabelCounts(np.zeros(0, np.int64), np.zeros(0, np.int64))]
    while texts := list(islice(remaining, _TEXTS_AT_ONCE)):
        parts.append(_counted(*tokenize(texts)))
    return LabelCounts(*map(np.concatenate, zip(*parts)))


def _counted(ids: Ints, counts: Ints) -> LabelCounts:
    def in_each(places: Ints, starts: Ints) -> Ints:
        return np.searchsorted(places, np.cumsum(counts)) - np.searchsorted(places, starts)

    if len(left_out := np.flatnonzero(ids == LEFT_OUT)):
        ids, counts = np.delete(ids, left_out), counts - in_each(left_out, np.cumsum(counts) - counts)
    repeats = in_each(np.flatnonzero(ids[1:] == ids[:-1]) + 1, np.cumsum(counts) - counts + 1)
    return LabelCounts(counts, np.maximum(repeats, 0))


def by_characters(table: SymbolTable | None = None, space: str | None = " ") -> Tokenizer:
    """`space` is the token for a space, or None if spaces are left out."""
    label_of = np.arange(_CODE_POINTS, dtype=np.int32)
    if table:
        label_of[:] = table.unknown
        characters = [token for token in table.ids if len(token) == 1]
        label_of[list(map(ord, characters))] = [table.ids[token] for token in characters]
    if space is None:
        label_of[ord(" ")] = LEFT_OUT
    else:
        label_of[ord(" ")] = table.ids.get(space, table.unknown) if table else ord(" ")

    def tokenize(texts: list[str]) -> Labels:
        points = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.int32)
        return Labels(label_of.take(points), _sizes(texts))

    return tokenize


def by_words(table: SymbolTable | None = None) -> Tokenizer:
    """Every single space ends a word. The words are found in the bytes, since there are too many for Python's split."""
    known = Column.of(token.encode(errors="surrogatepass") for token in (table.ids if table else ()))
    labels = np.array([*table.ids.values(), table.unknown] if table else [], np.int64)

    def tokenize(texts: list[str]) -> Labels:
        whole = Column.of([(" ".join(texts) + " ").encode(errors="surrogatepass")])
        ends = np.flatnonzero(whole.data[: whole.ends[0]] == ord(" "))
        words = Column(whole.data, np.append(0, ends[:-1] + 1), ends)
        counts = np.fromiter(map(str.count, texts, repeat(" ")), np.int64) + 1
        return Labels(labels[known.find(words)] if table else (words.hashes() >> 1).astype(np.int64), counts)

    return tokenize


def by_tokens(split: Splitter, table: SymbolTable | None = None) -> Tokenizer:
    """Without a table, every token is a label of its own."""

    def tokenize(texts: list[str]) -> Labels:
        lists = split(texts)
        tokens = chain.from_iterable(lists)
        if table:
            ids = map(table.ids.get, tokens, repeat(table.unknown))
        else:
            ids = map(defaultdict[str, int](count().__next__).__getitem__, tokens)
        return Labels(np.fromiter(ids, np.int32), _sizes(lists))

    return tokenize


def _sizes(items: Sequence[Sequence[str]]) -> Ints:
    return np.fromiter(map(len, items), np.int64, len(items))


def read_word_pieces(path: Path, builder: ForecastBuilder) -> dict[str, list[str]]:
    """A seg_dict, which has a word and its tokens on each line."""
    return {fields[0]: fields[1:] for fields in map(str.split, decoded_lines(path, builder)) if fields}


class PieceModel:
    """A sentencepiece model."""

    def __init__(self, path: Path | None) -> None:
        import sentencepiece

        if path is None:
            raise DoctorError("counting BPE tokens needs the sentencepiece model; give it with --bpemodel")
        refusal = DoctorError(f"{path}: is not a sentencepiece model; the file's name usually ends in .model")
        if not existing_path(path).is_file() or not 0 < path.stat().st_size <= _LARGEST_MODEL:
            raise refusal
        try:
            self._model = sentencepiece.SentencePieceProcessor(model_proto=path.read_bytes())
        except (RuntimeError, OSError, ValueError):
            raise refusal from None
        self.size: int = self._model.get_piece_size()

    def pieces(self, texts: list[str]) -> list[list[str]]:
        return self._model.encode(_encodable(texts), out_type=str)

    def labels(self, texts: list[str]) -> Labels:
        lists = self._model.encode(_encodable(texts))
        return Labels(np.fromiter(chain.from_iterable(lists), np.int32), _sizes(lists))


def _encodable(texts: list[str]) -> list[str]:
    """A table's bytes that are not UTF-8 arrive as surrogates, which sentencepiece refuses."""
    return [text if text.isascii() else text.encode(errors="replace").decode() for text in texts]
