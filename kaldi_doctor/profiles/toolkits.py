"""The profiles that --toolkit chooses from."""

from os import PathLike
from pathlib import Path

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import quoted
from kaldi_doctor.profiles.espnet import ESPNET
from kaldi_doctor.profiles.evidence import evidence_on
from kaldi_doctor.profiles.funasr import FUNASR
from kaldi_doctor.profiles.kaldi import KALDI
from kaldi_doctor.profiles.lhotse import LHOTSE
from kaldi_doctor.profiles.profile import Basis, Profile
from kaldi_doctor.profiles.wenet import WENET
from kaldi_doctor.profiles.wespeaker import WESPEAKER

PROFILES: list[Profile] = [KALDI, ESPNET, WENET, FUNASR, WESPEAKER, LHOTSE]


def profile_for(directory: str | PathLike[str], name: str | None = None) -> Profile:
    """The named toolkit's; else that of the toolkit which the directory or its recipe shows; else Kaldi's."""
    path = Path(directory)
    if name:
        return profile_named(name).for_directory(path, Basis("named", "it was named"))
    if evidence := evidence_on(path):
        return profile_named(evidence.toolkit).for_directory(path, Basis("shown", evidence.reason))
    return KALDI.for_directory(path, Basis("assumed", "nothing shows another toolkit"))


def profile_named(name: str) -> Profile:
    for profile in PROFILES:
        if profile.name == name:
            return profile
    raise DoctorError(f"there is no toolkit {quoted(name)}; choose from {', '.join(each.name for each in PROFILES)}")
