"""The matrix that a pipe gives, holding no more of its output than the matrix itself."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kaldi_doctor.media.faults import Fault, Unusable
from kaldi_doctor.media.matrices.headers import HEADER, decode_headers
from kaldi_doctor.media.matrices.values import LONGEST_TEXT, binary_values, text_values, too_much_text, what_else
from kaldi_doctor.media.readings import LARGEST_MATRIX
from kaldi_doctor.media.running.commands import Command


def piped_values(text: str, time_limit: float, vector: bool) -> NDArray[Any]:
    with Command(text, time_limit) as command:
        chunks, content = command.output(), bytearray()
        _fill(content, chunks, HEADER)
        try:
            if not content:
                raise Unusable(Fault.PIPE_FAILED, command.with_complaint("no output"))
            is_text = content[:HEADER].lstrip().startswith(b"[")
            values = _text(content, chunks, vector) if is_text else _binary(content, chunks, vector)
        except Unusable as refusal:
            has_ended = refusal.fault != Fault.TIMED_OUT and next(chunks, None) is None
            raise (command.failure() if has_ended else None) or refusal from None
        # Kaldi stops reading after the matrix, so what a command goes on to write does not count.
        if next(chunks, None) is None and (failure := command.failure()):
            raise failure
        return values


def _fill(content: bytearray, chunks: Iterator[bytes], size: int) -> None:
    while len(content) < size and (chunk := next(chunks, None)):
        content += chunk


def _text(content: bytearray, chunks: Iterator[bytes], vector: bool) -> NDArray[Any]:
    chunk = bytes(content)
    while b"]" not in chunk and (chunk := next(chunks, b"")):
        content += chunk
        if len(content) > LONGEST_TEXT:
            raise too_much_text()
    return text_values(bytes(content), vector=vector)


def _binary(content: bytearray, chunks: Iterator[bytes], vector: bool) -> NDArray[Any]:
    head = bytes(content[:HEADER]).ljust(HEADER, b"\0")
    header = decode_headers(np.frombuffer(head, np.uint8).reshape(1, -1), np.array([LARGEST_MATRIX]), vectors=vector)
    fault = Fault(header.fault[0])
    if fault == Fault.EMPTY:
        return np.zeros((0, 0))
    if fault not in (Fault.NONE, Fault.NOT_FINITE):
        declared = f"its header declares {header.rows[0]:,} x {header.columns[0]:,} values"
        raise Unusable(fault, what_else(head) if fault == Fault.DAMAGED else declared)
    _fill(content, chunks, header.sizes[0])
    if len(content) < header.sizes[0]:
        raise Unusable(Fault.CUT_SHORT, "the output ends inside the matrix")
    return binary_values(bytes(content))
