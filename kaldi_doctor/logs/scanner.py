"""Read one log of any size, and keep only what a diagnosis needs: known messages, errors, counts and status."""

import functools
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import IO

from kaldi_doctor.core.wording import shortened
from kaldi_doctor.logs.all_signatures import SIGNATURES
from kaldi_doctor.logs.blocks import Block, read_blocks, squeeze
from kaldi_doctor.logs.prefilter import TemplatePrefilter
from kaldi_doctor.logs.sighting import LONGEST_EVIDENCE, MOST_TRIES, Quote, Sighting, first_hits, has_any, quote_of
from kaldi_doctor.logs.signature import MessageRole, Signature
from kaldi_doctor.logs.template import Hit, Template, template
from kaldi_doctor.logs.trainer_calls import CALLS, with_call

MOST_IDS = 20_000
"""How many ids are kept per signature. Counts go on beyond it."""
_MOST_POINTERS = 100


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
DIAGNOSTIC_LOG = re.compile(r"(.*/)?analyze_(alignments|lattice_depth_stats)\.log")
"""Recipes go on when these jobs fail."""
_VALIDATED = template("Successfully validated data-directory {dir}")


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


@functools.cache
def _index() -> tuple[dict[Template, list[Signature]], set[Template], TemplatePrefilter]:
    """The signatures of each template, the closing lines that give totals, and a prefilter of all templates."""
    owners = defaultdict(list)
    for signature in SIGNATURES:
        for each in signature.templates:
            owners[each].append(signature)
    totals = {template(text) for signature in SIGNATURES for text in signature.out_of}
    general = [_MERGED, *CALLS, *_TRAILERS, *_POINTERS, *_FATAL, *_PERHAPS_FATAL, *_CRASHES]
    return owners, totals, TemplatePrefilter([*owners, *totals, *general])


class Scanner:
    """Reads logs one after another. `MOST_IDS` holds for all of them together, so memory stays bounded."""

    def __init__(self) -> None:
        self._owners, self._totals, self._prefilter = _index()
        self._ids_read: Counter[Signature] = Counter()

    def scan(self, name: str, stream: IO[bytes]) -> Log:
        log = Log(name)
        for block in read_blocks(stream):
            scan = _BlockScan(log, block, self._prefilter.candidates(block.squeezed))
            scan.job_lines()
            scan.totals(self._totals)
            for signature in {owner for each in scan.candidates for owner in self._owners.get(each, ())}:
                self._ids_read[signature] += scan.signature(signature, MOST_IDS - self._ids_read[signature])
            scan.errors()
            log.empty = log.empty and not block.own
        return log


@dataclass
class _BlockScan:
    """Adds what one block shows to its log."""

    log: Log
    block: Block
    candidates: set[Template]

    def _hits(self, templates: Iterable[Template], most: int | None = None) -> Iterator[Hit]:
        for each in templates:
            if each in self.candidates:
                yield from itertools.islice(each.hits(self.block), most)

    def job_lines(self) -> None:
        """Read what the job wrappers and train.py write around the programs' own lines."""
        log = self.log
        log.jobs += _JOB_HEADER.count(self.block)
        for hit in self._hits(_TRAILERS):
            if not log.status and hit.fields:
                signal = hit.fields.get("signal")
                status = 128 + _rounded(signal) if signal else _rounded(hit.fields["code"])
                log.status, log.trailer = status, quote_of(hit) if status else None
        for hit in self._hits(_POINTERS, _MOST_POINTERS):
            path = f"{hit.fields.get('path')}.log"
            if len(log.pointers) < _MOST_POINTERS and "path" in hit.fields and not DIAGNOSTIC_LOG.fullmatch(path):
                log.pointers.setdefault(path, quote_of(hit))
        for hit in sorted(self._hits(CALLS, MOST_TRIES), key=lambda hit: hit.match.start()):
            log.train_arguments = with_call(log.train_arguments, hit)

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
        sighting = self.log.sightings.get(signature)
        if not sighting and signature.needs and not has_any(self.block, signature.needs):
            return 0
        if not (firsts := first_hits(signature, self.block, self.candidates)):
            return 0
        if not sighting:
            sighting = Sighting(signature, firsts[0].position, self.block)
            is_refuted = signature.confirmed_by and not signature.confirmed_by(sighting.fields)
            if is_refuted or self._mended(firsts[0], sighting):
                return 0
            self.log.sightings[signature] = sighting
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

    def _mended(self, hit: Hit, sighting: Sighting) -> bool:
        """Whether the directory passed validation later. Recipes often validate, repair and validate again."""
        is_failure = sighting.signature.role is not MessageRole.CAUTION
        if not (is_failure and _VALIDATED.occurs_in(self.block.squeezed) and "validate_" in hit.record):
            return False
        later = itertools.islice(_VALIDATED.hits(self.block), _MOST_POINTERS)
        last = max(each.match.start() for each in hit.template.hits(self.block))
        folder = sighting.fields.get("dir", "")
        return any(each.match.start() > last and each.fields.get("dir") == folder for each in later)

    def errors(self) -> None:
        """Record the first error that no signature knows."""
        log = self.log
        hits = list(self._hits(_FATAL, MOST_TRIES))
        log.has_fatal_line = log.has_fatal_line or bool(hits)
        log.crash = log.crash or next(map(quote_of, self._hits(_CRASHES, 1)), None)
        if log.unknown_error:
            return
        if log.status != 0:
            hits += [hit for hit in self._hits(_PERHAPS_FATAL, MOST_TRIES) if not _is_warning(hit)]
        known = [each for signature in log.sightings for each in signature.templates if each in self.candidates]
        for hit in sorted(hits, key=lambda hit: hit.match.start()):
            if not _is_known(hit, known):
                log.unknown_error = _with_assertion(quote_of(hit), hit)
                return


def _with_assertion(quote: Quote, hit: Hit) -> Quote:
    """A bare AssertionError says nothing without the statement above it."""
    statements = re.findall(r"(?m)^\s*(assert\b.*)", hit.block.before(hit.match.start()))
    if quote.text != "AssertionError" or not statements:
        return quote
    return quote._replace(text=shortened(f"AssertionError in {statements[-1].strip()}", LONGEST_EVIDENCE))


def _is_known(hit: Hit, known: list[Template]) -> bool:
    """Wrapping can move the message away from its ERROR prefix, so the text right after that counts too."""
    following = hit.block.squeezed[hit.match.end() : hit.match.end() + LONGEST_EVIDENCE]
    starts = (following.removeprefix(b":'"), hit.match[0] + following)
    if any(each.pattern.match(start) for each in known for start in starts):
        return True
    record = squeeze(hit.record.encode(errors="surrogateescape"))
    return any(each.occurs_in(record) for each in known)


def _is_warning(hit: Hit) -> bool:
    """Whether the word "error" is harmless here: in a warning about a handled error, or in an error rate."""
    rate = re.fullmatch(r"\s*[\d.]+%?(\W.*)?", hit.block.tail(hit.match.end())) and "rror:" in hit.match[0].decode()
    prefix = re.search(r"(?i)warning|suppressed|\b(LOG|INFO)\b", hit.block.head(hit.match.start()))
    return bool(prefix or (rate and re.search(r"[\s_]$", hit.block.head(hit.match.start()))))


def _rounded(number: str | float) -> int:
    """Kaldi prints nan as the percentage of an empty set, which counts as 0."""
    value = float(number)
    return round(value) if abs(value) < 1e18 else 0
