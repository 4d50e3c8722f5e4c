"""The result of a command that takes --toolkit."""

from dataclasses import dataclass, field
from typing import TypeVar

from kaldi_doctor.core.results import Result
from kaldi_doctor.profiles.profile import Profile

J = TypeVar("J", bound="Judged")


@dataclass
class Judged(Result):
    toolkit: str = field(default="kaldi", kw_only=True)
    toolkit_reason: str = field(default="", kw_only=True)
    """Why the directory was taken for that toolkit's."""
    toolkit_line: str = field(default="", kw_only=True, repr=False)

    def judged_for(self: J, profile: Profile) -> J:
        self.toolkit, self.toolkit_reason = profile.name, profile.basis.reason
        self.toolkit_line = f"judged for {profile.title}, since {profile.basis.reason}"
        return self
