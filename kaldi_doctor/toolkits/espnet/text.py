"""How ESPnet counts the tokens of a data directory's transcripts."""

import re
from functools import cached_property

import numpy as np

from kaldi_doctor.tables.arrays import Flags, Ints, pieces
from kaldi_doctor.toolkits.batching.builder import ForecastBuilder
from kaldi_doctor.toolkits.batching.data_directory import DirectoryExamples
from kaldi_doctor.toolkits.batching.manifest_lines import decoded_lines
from kaldi_doctor.toolkits.batching.tokens import (
    LabelCounts,
    PieceModel,
    Tokenizer,
    by_characters,
    by_tokens,
    count_labels,
)
from kaldi_doctor.toolkits.espnet.espnet_options import EspnetOptions

_SPECIAL_TOKENS = 3  # blank, unknown, and start or end


class EspnetText:
    def __init__(
        self, directory: DirectoryExamples, kept: Flags, options: EspnetOptions, builder: ForecastBuilder
    ) -> None:
        self._directory, self._kept, self._kind = directory, kept, options.tokenizer
        self._model = PieceModel(options.bpemodel) if self._kind == "bpe" else None
        self._symbols: list[str] = []
        if self._kind == "char" and options.non_linguistic_symbols:
            self._symbols = list(filter(None, map(str.rstrip, decoded_lines(options.non_linguistic_symbols, builder))))

    @cached_property
    def lengths(self) -> Ints:
        """Plain words and characters are counted in the table's bytes, which is much quicker than splitting them."""
        if self._model or self._symbols:
            return self._of_all.labels
        return self._directory.words() if self._kind == "word" else self._directory.characters()

    def ctc_frames(self, available: Ints) -> Ints:
        """The frames that CTC needs. It may be understated for an utterance that has enough in any case."""
        if self._model or self._symbols:
            return self._of_all.ctc_frames
        return self.lengths + self._counted(self._kept & (2 * self.lengths - 1 > available)).repeats

    def vocabulary_size(self) -> int:
        """asr.sh puts its three special tokens in the place of the three of a sentencepiece model."""
        if self._model:
            return self._model.size
        seen: set[str] = set()
        transcripts = self._directory.transcripts(self._kept)
        for piece in pieces(len(transcripts)):
            text = str(transcripts.take(piece).as_lines(), "utf-8", "surrogateescape")
            seen.update(
                text.split() if self._kind == "word" else self._pattern.findall(text) if self._symbols else text
            )
        return len(seen - {"\n"}) + _SPECIAL_TOKENS

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile("|".join([*map(re.escape, self._symbols), "."]))

    @cached_property
    def _of_all(self) -> LabelCounts:
        return self._counted(self._kept)

    def _counted(self, chosen: Flags) -> LabelCounts:
        counts = np.zeros((2, len(chosen)), np.int64)
        counts[:, chosen] = count_labels(self._directory.transcripts(chosen), self._tokenizer())
        return LabelCounts(*counts)

    def _tokenizer(self) -> Tokenizer:
        if self._model:
            return self._model.labels
        if self._kind == "word":
            return by_tokens(lambda texts: list(map(str.split, texts)))
        return by_tokens(lambda texts: list(map(self._pattern.findall, texts))) if self._symbols else by_characters()
