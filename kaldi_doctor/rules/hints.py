"""The commands that findings suggest."""

from kaldi_doctor.tables.datadir import DataDir
from kaldi_doctor.wording import command


def fix_hint(data: DataDir, does: str, *options: str) -> str:
    return f"{command('kaldi-doctor', 'fix', data.path, *options)}  # {does}"


def filter_hint(data: DataDir, code: str, *options: str) -> str:
    """The command that copies the directory without the utterances of a finding."""
    named = data.path.resolve() if data.path.name in ("", "..") else data.path
    return command("kaldi-doctor", "filter", data.path, f"{named}_clean", "--exclude-code", code, *options)
