"""Every fault of a dictionary."""

from collections.abc import Iterator
from dataclasses import replace

from kaldi_doctor.checks.content.characters import ODD_SPACE
from kaldi_doctor.checks.lang.dictionary import entries, files, phone_lists
from kaldi_doctor.checks.lang.dictionary.agreement import LEXICONS_DIFFER, check_agreement
from kaldi_doctor.checks.lang.dictionary.contents import Dictionary
from kaldi_doctor.core.findings import Finding

RULES = (*files.RULES, *phone_lists.RULES, *entries.RULES, LEXICONS_DIFFER)


def dictionary_faults(dictionary: Dictionary) -> Iterator[Finding]:
    """A fault that the lexicons share is reported for the first, with the others as its knock-ons."""
    saving = list(files.check_files(dictionary))
    yield from saving
    yield from phone_lists.check_phone_lists(dictionary)
    spaced = {finding.table: finding for finding in saving if finding.code == ODD_SPACE.code}
    earlier: dict[str, Finding] = {}
    for lexicon in dictionary.lexicons:
        for finding in entries.check_entries(dictionary, lexicon):
            cause = earlier.setdefault(finding.code, finding)
            if cause is not finding and cause.ids == finding.ids:
                yield replace(finding, caused_by=cause.as_cause)
            elif (space := spaced.get(finding.table)) and (space.line, space.count) == (finding.line, finding.count):
                yield replace(finding, caused_by=space.as_cause)
            else:
                yield finding
    yield from check_agreement(dictionary)
    if dictionary.lexicons:
        yield from entries.check_use(dictionary, dictionary.lexicons[0])
