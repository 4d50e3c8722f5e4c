"""The stand-in for fix_data_dir.sh. It leaves alone whatever Kaldi accepts, since later steps of a recipe expect it."""

import numpy as np

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.profiles.kaldi import Kaldi, as_warning
from kaldi_doctor.profiles.profile import Ruling
from kaldi_doctor.profiles.validate_data_dir import ends_no_later, not_above_zero
from kaldi_doctor.tables.arrays import Flags, picked
from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.tables.schema import KNOWN


class FixDataDir(Kaldi):
    guesses_side_tables = False
    unrepaired = frozenset(
        {"segment-negative-start", "segment-too-short", "range-malformed"}
        | {"text-holds-paths", "last-line-cut", "header-row"}
    )
    # Kaldi's lre07 and sre08 recipes choose their utterances by cutting the first two and then fixing.
    selecting_tables = ("utt2lang", "spk2gender", "cmvn.scp", "vad.scp")
    keeps_first_of_conflicts = True
    keeps_every_table = True
    drops_segment_channels = True
    always_respaces = True
    stops_when_ambiguous = False

    def tolerated_ids(self, data: DataDir, name: str) -> Flags:
        """Those whose line Kaldi's two scripts let through."""
        rows, table = data.rows(name), data.get(name)
        if not table or (name == "reco2file_and_channel" and "wav.scp" not in data.names):
            return np.full(len(rows), bool(table))
        if name == "segments":
            return picked((table.field_counts >= 4) & ~ends_no_later(table), rows, False)
        if name in ("utt2dur", "reco2dur"):
            return picked((table.field_counts == 2) & ~not_above_zero(table), rows, False)
        return (rows >= 0) & (KNOWN[name].fields is None)

    def ruling(self, finding: Finding, data: DataDir, options: CheckOptions) -> Ruling:
        ruling = super().ruling(finding, data, options)
        return ruling if finding.code == "speaker-order" else as_warning(ruling)


FIX_DATA_DIR = FixDataDir()
