"""WeNet's tokenizers."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import quoted
from kaldi_doctor.toolkits.batching.builder import ForecastBuilder
from kaldi_doctor.toolkits.batching.common_rules import NOT_CHECKED
from kaldi_doctor.toolkits.batching.manifest_lines import BadLine, parsed_lines
from kaldi_doctor.toolkits.batching.missing_paths import missing_file
from kaldi_doctor.toolkits.batching.tokens import (
    LEFT_OUT,
    PieceModel,
    Splitter,
    SymbolTable,
    Tokenizer,
    by_characters,
    by_tokens,
    by_words,
    read_word_pieces,
)
from kaldi_doctor.toolkits.wenet.wenet_options import WenetOptions

T = TypeVar("T")

_SPACE = "\u2581"
_BRACKETED = re.compile(r"(\[[^\[\]]+\]|<[^<>]+>|\{[^{}]+\})")
_CHINESE = re.compile(r"([\u4e00-\u9fff])")


def tokenizer_of(options: WenetOptions, builder: ForecastBuilder) -> Tokenizer | None:
    """None for Whisper's, whose vocabulary is not at hand."""
    kind = options.tokenizer
    if kind == "whisper":
        message = "Whisper's tokens were not counted, so the limits on tokens and the CTC labels were not checked"
        builder.add(NOT_CHECKED.finding(message, hint="keep token_max_length well above the longest transcript"))
        return None
    if kind == "sentencepiece":
        return PieceModel(options.bpemodel).labels
    if options.token_type is None or (options.bpemodel and kind != "bpe"):
        builder.assume(f"text lengths are in {kind} tokens")
    table = _symbol_table(options.symbol_table, builder)
    if kind == "paraformer":
        tokenize = by_tokens(_by_dictionary(options.seg_dict, builder), table)
    elif kind == "char" and not options.non_lang_syms:
        tokenize = by_words(table) if options.split_with_space else by_characters(table, _SPACE)
    else:
        tokenize = by_tokens(_splitter(options, builder), table)
    return lambda texts: tokenize(list(map(str.strip, texts)))


def _splitter(options: WenetOptions, builder: ForecastBuilder) -> Splitter:
    def plainly(texts: list[str]) -> list[list[str]]:
        return [text.split(" ") if options.split_with_space else list(text.replace(" ", _SPACE)) for text in texts]

    split = _around_chinese(PieceModel(options.bpemodel).pieces, str.upper) if options.tokenizer == "bpe" else plainly
    if not options.non_lang_syms:
        return split
    symbols = set(_lines(options.non_lang_syms, "the list of non-linguistic symbols", _symbol, "", builder))

    def parts(text: str) -> list[str]:
        return list(filter(None, map(str.strip, _BRACKETED.split(text.upper()))))

    return _in_parts(parts, symbols.__contains__, split)


def _by_dictionary(path: Path | None, builder: ForecastBuilder) -> Splitter:
    if path is None:
        raise DoctorError("the paraformer tokenizer needs its dictionary; give it with --seg-dict")
    pieces = read_word_pieces(path, builder)

    def split(texts: list[str]) -> list[list[str]]:
        return [[piece for word in text.split() for piece in pieces.get(word) or [word]] for text in texts]

    return _around_chinese(split, str)


def _around_chinese(split: Splitter, prepared: Callable[[str], str]) -> Splitter:
    """Each Chinese character is one token."""
    mixed = _in_parts(lambda text: list(filter(str.strip, _CHINESE.split(text))), _CHINESE.match, split)

    def around(texts: list[str]) -> list[list[str]]:
        texts = list(map(prepared, texts))
        return mixed(texts) if _CHINESE.search("".join(texts)) else split(texts)

    return around


def _in_parts(parts_of: Callable[[str], list[str]], is_token: Callable[[str], object], split: Splitter) -> Splitter:
    """Divide each transcript into parts, and split those that are not tokens already."""

    def in_parts(texts: list[str]) -> list[list[str]]:
        divided = list(map(parts_of, texts))
        tokens = iter(split([part for parts in divided for part in parts if not is_token(part)]))
        return [
            [token for part in parts for token in ([part] if is_token(part) else next(tokens))] for parts in divided
        ]

    return in_parts


def _symbol_table(path: Path | None, builder: ForecastBuilder) -> SymbolTable | None:
    """WeNet leaves out a token that is not in the table, unless the table has <unk>."""
    if not path or not (ids := dict(filter(None, _lines(path, "the symbol table", _token_and_label, None, builder)))):
        return None
    return SymbolTable(ids, ids.get("<unk>", LEFT_OUT))


def _lines(path: Path, role: str, parse: Callable[[str], T], stand_in: T, builder: ForecastBuilder) -> list[T]:
    if not path.is_file():
        builder.add_fatal(missing_file(path, role))
        return []
    return list(parsed_lines(path, parse, stand_in, builder))


def _token_and_label(line: str) -> tuple[str, int] | None:
    fields = line.split()
    if len(fields) != 2 or not re.fullmatch("[0-9]{1,9}", fields[1]):
        raise BadLine("the line is not a token and its number", "write one token and its number on each line")
    return fields[0], int(fields[1])


def _symbol(line: str) -> str:
    if not _BRACKETED.fullmatch(line.strip()):
        raise BadLine(f"{quoted(line)} is not in brackets", "write each symbol as <X>, [X] or {X}, one on a line")
    return line.strip()
