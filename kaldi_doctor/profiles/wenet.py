"""WeNet, whose tools/make_raw_list.py turns wav.scp and text into the data.list that it trains from."""

from kaldi_doctor.core.findings import Finding
from kaldi_doctor.profiles.check_options import CheckOptions
from kaldi_doctor.profiles.loaders import ON_FILTER_BANKS, LoaderProfile, on_audio, on_tables
from kaldi_doctor.profiles.profile import Ruling, Rulings, for_each
from kaldi_doctor.tables.datadir import DataDir

_RULINGS: Rulings = {
    **on_tables("make_raw_list.py"),
    **on_audio("compute_cmvn_stats.py stops, and training skips the utterance"),
    **ON_FILTER_BANKS,
    **for_each("entry-unsupported", "error", "make_raw_list.py stops at a line with more than two fields"),
    **for_each("ids-unused", "error", "make_raw_list.py stops at a transcript that has no audio"),
    **for_each("transcript-empty", "warning", "the filter drops the utterance without a message"),
}


class Wenet(LoaderProfile):
    name = "wenet"
    title = "WeNet"
    accepted_audio = "a form that WeNet loads"
    rulings = _RULINGS
    used_tables = frozenset({"wav.scp", "text", "segments"})
    takes_pipes = False
    takes_spaces_in_paths = False
    goes_by_utt2spk = False

    def ruling(self, finding: Finding, data: DataDir, options: CheckOptions) -> Ruling:
        used = [name for name in finding.shared_with if self.uses(name)]
        if (finding.code, used) in (("ids-missing", ["text"]), ("ids-unused", ["wav.scp"])):
            return Ruling("warning", "make_raw_list.py follows text, so that audio is not trained on")
        return super().ruling(finding, data, options)


WENET = Wenet()
