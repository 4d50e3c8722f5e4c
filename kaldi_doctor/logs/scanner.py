"""Read one log of any size, and keep only what a diagnosis needs: known messages, errors, counts and status."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import IO, NamedTuple

from kaldi_doctor.core.wording import shortened
from kaldi_doctor.logs import log_context
from kaldi_doctor.logs.all_signatures import SIGNATURES
from kaldi_doctor.logs.blocks import Block, read_blocks, squeeze
from kaldi_doctor.logs.prefilter import TemplatePrefilter
from kaldi_doctor.logs.signature import MessageRole, Signature
from kaldi_doctor.logs.template import Fields, Hit, Template, template

MOST_IDS = 20_000
"""How many ids are kept per signature. Counts go on beyond it."""
_MOST_TRIES = 50
_MOST_POINTERS = 100
_LONGEST_EVIDENCE = 360
_LONGEST_COMMAND = 8000


def _templates(*texts: str) -> list[Template]:
    return [template(text) for text in texts]


_JOB_HEADER = template("# Started at")
_TRAILERS = _templates(
    "Ended (code {code:n}) at", "Ended (code {:n}; signal {signal:n})", "Finished at {:t} with status {code:n}"
)
_POINTERS = _templates("log is in {path}.log", "job writing to {path}.log failed", "stats. See {path}.log")
_FATAL = _templates("ERROR ({:t}:{:n})", "ASSERTION_FAILED ({:t}:{:n})", "Segmentation fault")
_PERHAPS_FATAL = _templates(
    "- ERROR ]",
    "Error:",
    "ERROR:",
    "error:",
    "Exception:",
    ".pl line ",
    "AssertionError",
    "Assertion failed",
    "FATAL:",
    " FAIL formats",
)
_CRASHES = _templates("Traceback (most recent call last)", "terminate called", "stack traceback:", "core dumped")
_MERGED = template("Processed {egs:n} egs of avg. size {:n} into {:n} minibatches, discarding {percent:n}% of egs")
_TRAIN_ARGUMENTS = _templates("chain/train.py', '", "e2e/train_e2e.py', '")
DIAGNOSTIC_LOG = re.compile(r"(.*/)?analyze_(alignments|lattice_depth_stats)\.log")
"""Recipes go on when these jobs fail."""
_VALIDATED = "Successfully validated data-directory "


class Quote(NamedTuple):
    line: int
    text: str
    position: int
    """The offset in the log, which orders quotes even if the lines were joined into one."""


@dataclass
class Sighting:
    """What one log shows of one signature."""

    quote: Quote
    fields: Fields
    count: int = 0
    ids: dict[str, None] = field(default_factory=dict)
    support: list[Quote] = field(default_factory=list)


@dataclass
class Log:
    name: str
    sightings: dict[Signature, Sighting] = field(default_factory=dict)
    jobs: int = 0
    """How many job headers it has. A pasted text can hold several logs."""
    status: int | None = None
    """The job's exit status; a signal counts as 128 more than its number, as in a shell."""
    trailer: Quote | None = None
    pointers: dict[str, Quote] = field(default_factory=dict)
    has_fatal_line: bool = False
    unknown_error: Quote | None = None
    crash: Quote | None = None
    totals: Counter[Template] = field(default_factory=Counter)
    """For each closing line that gives totals, how many utterances it counts."""
    egs: int = 0
    discarded_egs: int = 0
    train_arguments: list[str] = field(default_factory=list)
    empty: bool = True

    @property
    def started(self) -> bool:
        return self.jobs > 0

    @property
    def failed(self) -> bool:
        if self.status is not None:
            return self.status != 0
        return bool(self.unknown_error or self.crash or self.pointers)


class Scanner:
    """Reads logs one after another. `MOST_IDS` holds for all of them together, so memory stays bounded."""

    def __init__(self) -> None:
        self._owners: dict[Template, list[Signature]] = defaultdict(list)
        for signature in SIGNATURES:
            for each in signature.templates:
                self._owners[each].append(signature)
        self._totals = {template(text) for signature in SIGNATURES for text in signature.out_of}
        general = [_JOB_HEADER, _MERGED, *_TRAIN_ARGUMENTS, *_TRAILERS, *_POINTERS, *_FATAL, *_PERHAPS_FATAL, *_CRASHES]
        self._prefilter = TemplatePrefilter([*self._owners, *self._totals, *general])
        self._ids_read: Counter[Signature] = Counter()

    def scan(self, name: str, stream: IO[bytes]) -> Log:
        log, offset = Log(name), 0
        for block in read_blocks(stream):
            scan = _BlockScan(log, block, offset, self._prefilter.candidates(block.squeezed))
            scan.job_lines()
            scan.totals(self._totals)
            for signature in {owner for each in scan.candidates for owner in self._owners.get(each, ())}:
                self._ids_read[signature] += scan.signature(signature, MOST_IDS - self._ids_read[signature])
            scan.errors()
            offset += block.own
        log.empty = not offset
        return log


@dataclass
class _BlockScan:
    """Adds what one block shows to its log."""

    log: Log
    block: Block
    offset: int
    candidates: set[Template]

    def _hits(self, templates: Iterable[Template], most: int | None = None) -> Iterator[Hit]:
        for each in templates:
            if each in self.candidates:
                yield from itertools.islice(each.hits(self.block), most)

    def _quote(self, hit: Hit) -> Quote:
        start = hit.match.start()
        return Quote(self.block.line(start), shortened(hit.record, _LONGEST_EVIDENCE), self.offset + start)

    def job_lines(self) -> None:
        """Read what the job wrappers and train.py write around the programs' own lines."""
        log = self.log
        log.jobs += _JOB_HEADER.count(self.block)
        for hit in self._hits(_TRAILERS):
            if not log.status and hit.fields:
                signal = hit.fields.get("signal")
                status = 128 + _rounded(signal) if signal else _rounded(hit.fields["code"])
                log.status, log.trailer = status, self._quote(hit) if status else None
        for hit in self._hits(_POINTERS, _MOST_POINTERS):
            path = f"{hit.fields.get('path')}.log"
            if len(log.pointers) < _MOST_POINTERS and "path" in hit.fields and not DIAGNOSTIC_LOG.fullmatch(path):
                log.pointers.setdefault(path, self._quote(hit))
        for hit in self._hits(_TRAIN_ARGUMENTS, _MOST_TRIES):
            log.train_arguments = _train_arguments(hit)

    def totals(self, templates: set[Template]) -> None:
        for hit in self._hits(templates & self.candidates):
            before, seen = self.log.totals[hit.template], sum(map(_rounded, hit.fields.values()))
            # The programs in the pipeline of one job all see the same utterances.
            self.log.totals[hit.template] = max(before, seen) if self.log.jobs == 1 else before + seen
        for hit in self._hits([_MERGED]):
            egs = _rounded(hit.fields["egs"])
            self.log.egs += egs
            self.log.discarded_egs += _rounded(egs * float(hit.fields["percent"]) / 100)

    def signature(self, signature: Signature, most_ids: int) -> int:
        """Record the signature if the block shows it. Returns how many ids were read."""
        firsts = [hit for each in signature.templates if (hit := self._first(signature, each))]
        if not firsts or not self._in_context(signature):
            return 0
        if signature not in self.log.sightings:
            if not (first_sighting := self._sighting(signature, firsts)):
                return 0
            self.log.sightings[signature] = first_sighting
        sighting = self.log.sightings[signature]
        sighting.count += max(self._count(signature, hit.template) for hit in firsts)
        sources = [hit.template for hit in firsts] + _templates(*signature.details)
        hits = (hit for each in sources if "id" in each.names for hit in each.hits(self.block))
        ids = [hit.fields.get("id") for hit in itertools.islice(hits, max(most_ids, 0))]
        sighting.ids.update(dict.fromkeys(filter(None, ids)))
        sighting.count = max(sighting.count, len(sighting.ids))
        return len(ids)

    def _count(self, signature: Signature, each: Template) -> int:
        if signature.lost_field:
            return sum(_rounded(hit.fields[signature.lost_field]) for hit in each.hits(self.block))
        return each.count(self.block)

    def _first(self, signature: Signature, each: Template) -> Hit | None:
        hits = self._hits([each], _MOST_TRIES)
        return next((hit for hit in hits if not signature.when or signature.when(hit.fields)), None)

    def _in_context(self, signature: Signature) -> bool:
        return not signature.needs or signature in self.log.sightings or self._has_any(signature.needs)

    def _has_any(self, texts: Iterable[str]) -> bool:
        return any(template(text).occurs_in(self.block.squeezed) for text in texts)

    def _fields(self, signature: Signature, hits: list[Hit]) -> Fields:
        """If several templates give the same field, the one that the signature lists first wins."""
        fields = log_context.data_dir(hits[0]) | log_context.toolkit(hits[0])
        if any("lang" in command.names for command in signature.commands):
            fields |= log_context.lang_dir(hits[0])
        for hit in reversed(hits):
            fields |= hit.fields
        fields |= {name: "" for name, texts in signature.clues.items() if self._has_any(texts)}
        return fields | signature.derive(fields) if signature.derive else fields

    def _sighting(self, signature: Signature, firsts: list[Hit]) -> Sighting | None:
        details = [hit for each in _templates(*signature.details) if (hit := next(each.hits(self.block), None))]
        fields = self._fields(signature, firsts + details)
        if self._mended(firsts[0], fields) or (signature.confirmed_by and not signature.confirmed_by(fields)):
            return None
        others = [] if signature.role is MessageRole.LOSS else [self._quote(hit) for hit in (firsts[1:] + details)[:2]]
        brief = [other for other in others if len(other.text) < _LONGEST_EVIDENCE and not other.text.startswith("# ")]
        return Sighting(self._quote(firsts[0]), fields, support=brief)

    def _mended(self, hit: Hit, fields: Fields) -> bool:
        """Whether the directory passed validation later. Recipes often validate, repair and validate again."""
        if "dir" not in fields or "validate_" not in hit.record:
            return False
        later = itertools.islice(template(_VALIDATED + "{dir}").hits(self.block), _MOST_POINTERS)
        last = max(each.match.start() for each in hit.template.hits(self.block))
        return any(each.match.start() > last and each.fields.get("dir") == fields["dir"] for each in later)

    def errors(self) -> None:
        """Record the first error that no signature knows."""
        log = self.log
        hits = list(self._hits(_FATAL, _MOST_TRIES))
        log.has_fatal_line = log.has_fatal_line or bool(hits)
        log.crash = log.crash or next(map(self._quote, self._hits(_CRASHES, 1)), None)
        if log.unknown_error:
            return
        if log.status != 0:
            hits += [hit for hit in self._hits(_PERHAPS_FATAL, _MOST_TRIES) if not _is_warning(hit)]
        known = [each for signature in log.sightings for each in signature.templates]
        for hit in sorted(hits, key=lambda hit: hit.match.start()):
            if not _is_known(hit, known):
                log.unknown_error = _with_assertion(self._quote(hit), hit)
                return


def _with_assertion(quote: Quote, hit: Hit) -> Quote:
    """A bare AssertionError says nothing without the statement above it."""
    statements = re.findall(r"(?m)^\s*(assert\b.*)", hit.block.before(hit.match.start()))
    if quote.text != "AssertionError" or not statements:
        return quote
    return quote._replace(text=shortened(f"AssertionError in {statements[-1].strip()}", _LONGEST_EVIDENCE))


def _train_arguments(hit: Hit) -> list[str]:
    """Read the list that train.py prints. The date on the line before it tells how new that Kaldi can be."""
    printed = hit.block.after(hit.match.end(), _LONGEST_COMMAND).partition("']")[0]
    days = re.findall(r"(20(?:1[7-9]|[2-9]\d)-\d\d-\d\d) \d\d:", hit.block.before(hit.match.start(), _LONGEST_COMMAND))
    script = hit.match[0].decode().partition("'")[0]
    return [script, *re.split(r"',\s*'", printed), *(f"--kaldi-date={day}" for day in days[-1:])]


def _is_known(hit: Hit, known: list[Template]) -> bool:
    """Wrapping can move the message away from its ERROR prefix, so the text right after that counts too."""
    record = squeeze(hit.record.encode(errors="surrogateescape"))
    following = hit.block.squeezed[hit.match.end() : hit.match.end() + _LONGEST_EVIDENCE]
    starts = (following.removeprefix(b":'"), hit.match[0] + following)
    return any(each.occurs_in(record) or any(map(each.pattern.match, starts)) for each in known)


def _is_warning(hit: Hit) -> bool:
    """Whether the word "error" is harmless here: in a warning about a handled error, or in an error rate."""
    rate = re.fullmatch(r"\s*[\d.]+%?(\W.*)?", hit.block.tail(hit.match.end())) and "rror:" in hit.match[0].decode()
    prefix = re.search(r"(?i)warning|suppressed|\b(LOG|INFO)\b", hit.block.head(hit.match.start()))
    return bool(prefix or (rate and re.search(r"[\s_]$", hit.block.head(hit.match.start()))))


def _rounded(number: str | float) -> int:
    """Kaldi prints nan as the percentage of an empty set, which counts as 0."""
    value = float(number)
    return round(value) if abs(value) < 1e18 else 0
