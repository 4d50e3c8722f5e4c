"""The profiles that --toolkit chooses from."""

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import quoted
from kaldi_doctor.profiles.kaldi import KALDI
from kaldi_doctor.profiles.profile import Profile

PROFILES: list[Profile] = [KALDI]


def profile_named(name: str) -> Profile:
    for profile in PROFILES:
        if profile.name == name:
            return profile
    raise DoctorError(f"there is no toolkit {quoted(name)}; choose from {', '.join(each.name for each in PROFILES)}")
