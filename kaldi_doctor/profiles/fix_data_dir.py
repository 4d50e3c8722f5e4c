"""The stand-in for fix_data_dir.sh. It leaves alone whatever Kaldi accepts, since later steps of a recipe expect it."""

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.profiles.kaldi import Kaldi, as_warning
from kaldi_doctor.profiles.profile import Ruling
from kaldi_doctor.tables.datadir import DataDir


class FixDataDir(Kaldi):
    guesses_side_tables = False
    unrepaired = frozenset(("segment-negative-start", "segment-too-short", "range-malformed", "text-holds-paths"))
    # Kaldi's lre07 and sre08 recipes choose their utterances by cutting these and then fixing.
    selecting_tables = ("utt2lang", "spk2gender")
    keeps_first_of_conflicts = True

    def ruling(self, finding: Finding, data: DataDir, options: CheckOptions) -> Ruling:
        ruling = super().ruling(finding, data, options)
        return ruling if finding.code == "speaker-order" else as_warning(ruling)


FIX_DATA_DIR = FixDataDir()
