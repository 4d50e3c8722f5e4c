"""Read a manifest that has one JSON object on each line."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import msgspec

from kaldi_doctor.toolkits.batching.manifest_lines import BOM_CHARACTER, BadLine, BadLines

T = TypeVar("T")

_decode_quickly = msgspec.json.Decoder(dict).decode
_decode = json.JSONDecoder().raw_decode


class MisfitLine(BadLine):
    """A JSON object that lacks a field, or has one of the wrong type."""


def json_object(line: str) -> dict[str, Any]:
    """Raises BadLine with the likely cause."""
    try:
        return _decode_quickly(line)
    except (msgspec.DecodeError, RecursionError):
        return _as_python_reads(line.strip())


def _as_python_reads(line: str) -> dict[str, Any]:
    """The toolkits use Python's parser, which takes a little more, such as NaN."""
    try:
        entry, end = _decode(line)
    except json.JSONDecodeError as error:
        # For a bad escape, the position is that of the backslash or of the letter after it.
        if "\\" in line[max(error.pos - 1, 0) : error.pos + 1]:
            raise BadLine("a backslash, as in a Windows path, is not valid JSON", "write / between folders") from error
        raise _not_json(line, error.msg) from error
    except (ValueError, RecursionError) as error:
        raise _not_json(line, "too deep or too large") from error
    if end < len(line):
        raise _not_json(line, "Extra data")
    if type(entry) is not dict:
        raise BadLine("the line is not a JSON object", "write one object on each line, with no list around them")
    return entry


def _not_json(line: str, reason: str) -> BadLine:
    if not line:
        return BadLine("a blank line is not JSON", "delete the blank lines")
    if line.startswith(BOM_CHARACTER):
        return BadLine("a byte order mark precedes the JSON", "save the file as UTF-8 without a byte order mark")
    return BadLine(f"the line is not JSON: {reason}", "write one whole JSON object on each line")


def record_blocks(
    blocks: Iterable[list[str]], shape: type[T], misfit: Callable[[BadLine], T], bad: BadLines, hint: str
) -> Iterator[list[T]]:
    """The lines as records, a block at a time. Only the fields of `shape` are built, which is what makes it quick.

    A bad line is added to `bad`, and gives the record that `misfit` makes. `hint` is for JSON of another shape.
    """

    def slowly(number: int, line: str) -> T:
        try:
            try:
                return msgspec.convert(json_object(line), shape)
            except (msgspec.ValidationError, RecursionError, UnicodeError) as error:
                raise MisfitLine(f"the fields are not as expected: {error}", hint) from None
        except BadLine as fault:
            bad.add(fault, number, line)
            return misfit(fault)

    decode, done = msgspec.json.Decoder(shape).decode, 0
    for lines in blocks:
        try:
            yield list(map(decode, lines))
        except (msgspec.DecodeError, RecursionError):
            yield [slowly(number, line) for number, line in enumerate(lines, done + 1)]
        done += len(lines)
