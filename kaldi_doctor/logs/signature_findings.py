"""Make one finding for a signature, however many logs show it."""

from collections.abc import Sequence

from kaldi_doctor.core.findings import Finding, Severity
from kaldi_doctor.core.wording import counted
from kaldi_doctor.logs.command_templates import most_lost
from kaldi_doctor.logs.find_logs import recipe_of
from kaldi_doctor.logs.phrases import fill_phrase
from kaldi_doctor.logs.scanner import Log
from kaldi_doctor.logs.sighting import Quote
from kaldi_doctor.logs.signature import MessageRole, Signature
from kaldi_doctor.logs.template import template


def quotation(log: Log, quote: Quote) -> str:
    return f"{log.name}:{quote.line}: {quote.text}"


def lost_of(signature: Signature, logs: Sequence[Log]) -> tuple[int, int | None]:
    """How many utterances the logs skip, and of how many, if their closing lines say."""
    lost = sum(log.sightings[signature].count for log in logs if signature in log.sightings)
    closing = [template(text) for text in signature.out_of]
    totals = [seen for log in logs if (seen := [log.totals[each] for each in closing if each in log.totals])]
    if not totals:
        return lost, None
    total = sum(seen[0] for seen in totals)
    return lost, max(total + lost if signature.uncounted else total, lost)


def signature_finding(
    signature: Signature, logs: Sequence[Log], severity: Severity | None = None, advice: str | None = None
) -> Finding:
    """`logs` may include jobs without the signature: their utterances count in the total, for the share lost."""
    showing = [log for log in logs if signature in log.sightings]
    first = showing[0].sightings[signature]
    count, total = lost_of(signature, logs)
    extent = [f"in {counted(len(showing), 'log')}"] if len(showing) > 1 else []
    if total:
        extent.insert(0, f"{count:,} of {counted(total, signature.unit)}, {count / total:.1%}")
    elif count > len(showing) or signature.role is MessageRole.LOSS:
        extent.insert(0, counted(count, "time"))
    quotes = sorted([first.quote, *first.support], key=lambda quote: quote.position)
    recipe = recipe_of(showing[0], first.fields) if signature.commands else None
    extent_fields = most_lost(total - count, total) if total else {}
    return signature.rule().finding(
        fill_phrase(signature.message, first.fields) + (f" ({' '.join(extent)})" if extent else ""),
        file=showing[0].name,
        line=first.quote.line,
        ids=list({name: None for log in showing for name in log.sightings[signature].ids}),
        count=count,
        hint=signature.hint(first.fields | extent_fields, recipe, advice),
        severity=severity,
        evidence=list(dict.fromkeys(quotation(showing[0], quote) for quote in quotes)),
    )
