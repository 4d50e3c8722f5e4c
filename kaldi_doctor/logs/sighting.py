"""What one log shows of one signature: where, how often, and with which fields."""

import itertools
from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from kaldi_doctor.core.wording import shortened
from kaldi_doctor.logs import log_context
from kaldi_doctor.logs.blocks import Block
from kaldi_doctor.logs.signature import MessageRole, Signature
from kaldi_doctor.logs.template import Fields, Hit, Template, template

MOST_TRIES = 50
LONGEST_EVIDENCE = 360
_SMALL_BLOCK = 1 << 14


class Quote(NamedTuple):
    line: int
    text: str
    position: int
    """The offset in the log, which orders quotes even if the lines were joined into one."""


class _Description(NamedTuple):
    quote: Quote
    fields: Fields
    support: list[Quote]


@dataclass
class Sighting:
    """Of a thousand jobs that fail alike, one is quoted. So a small log is kept, and described only on demand."""

    signature: Signature
    position: int
    _block: Block
    count: int = 0
    ids: dict[str, None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if len(self._block.raw) > _SMALL_BLOCK:
            _ = self._description
            self._block = Block(b"")
        else:
            self._block = replace(self._block)  # a copy without the cached arrays

    @cached_property
    def _description(self) -> _Description:
        return _describe(self.signature, self._block)

    @property
    def quote(self) -> Quote:
        return self._description.quote

    @property
    def fields(self) -> Fields:
        return self._description.fields

    @property
    def support(self) -> list[Quote]:
        """Up to two more lines that gave fields."""
        return self._description.support


def quote_of(hit: Hit) -> Quote:
    return Quote(hit.block.line(hit.match.start()), shortened(hit.record, LONGEST_EVIDENCE), hit.position)


def first_hits(signature: Signature, block: Block, candidates: Container[Template]) -> list[Hit]:
    """For each of the signature's templates, the first hit that passes its test."""
    firsts: list[Hit] = []
    for each in filter(candidates.__contains__, signature.templates):
        hits = itertools.islice(each.hits(block), MOST_TRIES)
        firsts += itertools.islice((hit for hit in hits if not signature.when or signature.when(hit.fields)), 1)
    return firsts


def has_any(block: Block, texts: Iterable[str]) -> bool:
    return any(template(text).occurs_in(block.squeezed) for text in texts)


def _describe(signature: Signature, block: Block) -> _Description:
    present = [each for each in signature.templates if each.anchor in block.squeezed]
    firsts = first_hits(signature, block, present)
    details = [hit for text in signature.details if (hit := next(template(text).hits(block), None))]
    others = [] if signature.role is MessageRole.LOSS else [quote_of(hit) for hit in (firsts[1:] + details)[:2]]
    brief = [other for other in others if len(other.text) < LONGEST_EVIDENCE and not other.text.startswith("# ")]
    return _Description(quote_of(firsts[0]), _fields(signature, firsts + details), brief)


def _fields(signature: Signature, hits: list[Hit]) -> Fields:
    """If several templates give the same field, the one that the signature lists first wins."""
    fields = log_context.data_dir(hits[0]) | log_context.toolkit(hits[0])
    if any("lang" in command.names for command in signature.commands):
        fields |= log_context.lang_dir(hits[0])
    for hit in reversed(hits):
        fields |= hit.fields
    fields |= {name: "" for name, texts in signature.clues.items() if has_any(hits[0].block, texts)}
    return fields | signature.derive(fields) if signature.derive else fields
