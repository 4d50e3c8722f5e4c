"""The `fix` command: choose the repair by the kind of directory."""

import os

from kaldi_doctor.checks.lang.kinds import kinds_of
from kaldi_doctor.core.findings import ranked
from kaldi_doctor.media.settings import ReadSettings
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.repair import fix as data_directory
from kaldi_doctor.repair.repair_options import RepairOptions


def fix(
    directory: str | os.PathLike[str],
    repair: RepairOptions | None = None,
    options: CheckOptions | None = None,
    settings: ReadSettings | None = None,
    *,
    dry_run: bool = False,
) -> data_directory.Repair:
    """Repair a data directory or a dictionary. The level is `tables` unless `settings` says otherwise."""
    if kinds := kinds_of(directory):
        from kaldi_doctor.repair.dictionary import fix_dictionary

        return fix_dictionary(directory, kinds, repair or RepairOptions(), settings or ReadSettings("tables"), dry_run)
    of_lang = []
    if options and options.lang:
        from kaldi_doctor.checks.lang.inspection import faults_beside_vocabulary

        of_lang = faults_beside_vocabulary(options.lang)
    result = data_directory.fix(directory, repair, options, settings, dry_run=dry_run)
    result.findings = ranked([*result.findings, *of_lang])
    return result
