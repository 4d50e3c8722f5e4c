"""Check one dictionary or lang directory, and sum it up."""

import os
from collections.abc import Sequence

import numpy as np

from kaldi_doctor.checks.lang.dictionary import entries, files
from kaldi_doctor.checks.lang.dictionary.contents import Dictionary
from kaldi_doctor.checks.lang.dictionary.faults import dictionary_faults
from kaldi_doctor.checks.lang.directory import symbols
from kaldi_doctor.checks.lang.directory.contents import Lang
from kaldi_doctor.checks.lang.directory.faults import PARTLY_CHECKED, lang_faults
from kaldi_doctor.checks.lang.directory.phone_sets import spoken_phones
from kaldi_doctor.checks.lang.kinds import Kind, LangSummary, kinds_of
from kaldi_doctor.checks.tables.unfinished import check_unfinished
from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.findings import Finding
from kaldi_doctor.media.settings import Level
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.profiles.kaldi import KALDI
from kaldi_doctor.tables.datadir import DataDir

_NOT_FOR_VOCABULARY = {
    rule.code for rule in (files.FILE_MISSING, symbols.FILE_MISSING, PARTLY_CHECKED, entries.PHONE_UNUSED)
}


def inspect_saved(
    path: str | os.PathLike[str], kinds: Sequence[Kind], level: Level
) -> tuple[list[Finding], list[LangSummary]]:
    data = DataDir(path)
    findings, summaries = inspect(data, kinds, level)
    return KALDI.judge(check_unfinished(data.path), data, CheckOptions()) + findings, summaries


def faults_beside_vocabulary(path: str | os.PathLike[str]) -> list[Finding]:
    """For --lang. Its directory may hold no more than the words, and its grammar has no bearing on the data."""
    try:
        kinds = kinds_of(path)
    except DoctorError:
        kinds = []  # another toolkit's list of words serves as well
    if not kinds:
        return []
    data = DataDir(path)
    data.substitute("G.fst", None)
    return [finding for finding in inspect(data, kinds, "headers")[0] if finding.code not in _NOT_FOR_VOCABULARY]


def inspect(data: DataDir, kinds: Sequence[Kind], level: Level) -> tuple[list[Finding], list[LangSummary]]:
    """Only Kaldi reads these directories, so it is the judge whatever the toolkit."""
    findings: list[Finding] = []
    summaries = []
    if "dictionary" in kinds:
        dictionary = Dictionary(data)
        findings += dictionary_faults(dictionary)
        words, lines = next(((each.word_count, len(each.table)) for each in dictionary.lexicons), (0, 0))
        summaries.append(LangSummary(str(data.path), "dictionary", words, len(set(dictionary.phones)), lines))
    if "lang" in kinds:
        lang = Lang(data)
        findings += lang_faults(lang, is_thorough=level == "full")
        words = int(np.count_nonzero(lang.is_spoken))
        phones = len(set(spoken_phones(lang) or ()))
        summaries.append(LangSummary(str(data.path), "lang", words, phones, has_grammar=lang.has("G.fst")))
    return KALDI.judge(findings, data, CheckOptions()), summaries
