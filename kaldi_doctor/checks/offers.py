"""The commands that findings suggest."""

from kaldi_doctor.core.wording import command
from kaldi_doctor.tables.datadir import DataDir

MAKERS = {
    "feats.scp": "steps/make_mfcc.sh",
    "cmvn.scp": "steps/compute_cmvn_stats.sh",
    "vad.scp": "steps/compute_vad_decision.sh",
    "utt2dur": "utils/data/get_utt2dur.sh",
    "reco2dur": "utils/data/get_reco2dur.sh",
    "utt2num_frames": "utils/data/get_utt2num_frames.sh",
}
"""The Kaldi script that writes each table, given the directory."""


def fix_hint(data: DataDir, does: str, *options: str) -> str:
    return f"{command('kaldi-doctor', 'fix', data.path, *options)}  # {does}"


def filter_hint(data: DataDir, code: str, *options: str) -> str:
    """The command that copies the directory without the utterances of a finding."""
    named = data.path.resolve() if data.path.name in ("", "..") else data.path
    return command("kaldi-doctor", "filter", data.path, f"{named}_clean", "--exclude-code", code, *options)
