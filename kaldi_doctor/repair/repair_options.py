"""What a repair may do."""

import codecs
import re
from dataclasses import dataclass
from typing import Literal

from kaldi_doctor.core.errors import DoctorError


@dataclass(frozen=True)
class RepairOptions:
    prefix_speakers: bool = False
    convert_audio: bool = False
    text_encoding: str | None = None
    max_loss: float = 0.5
    """The largest share of the utterances that may be dropped."""
    extra_tables: tuple[str, ...] = ()
    """Further files that are tables, whatever their names."""
    utf8_lines: Literal["keep", "recode"] | None = None
    """With `text_encoding`: what becomes of the lines that are valid UTF-8, in a table that as a whole is not."""
    speakers: str | None = None
    """How to make or complete utt2spk: "each", or a regular expression whose first group is the speaker."""
    relocate: tuple[str, str] | None = None
    """The old start of the paths in the scp tables, and the new."""
    match_ids: bool = False
    """Spell ids as utt2spk does wherever they pair off one to one, and not only where there is no doubt."""
    join_lines: bool = False
    """Take a line of text that has no id for the rest of the transcript above it."""

    def __post_init__(self) -> None:
        if self.relocate and (not self.relocate[0].rstrip("/") or re.search(r"[\n\r\0|]|^/+$", self.relocate[1])):
            raise DoctorError("--relocate takes two folders below /, such as /old/disk/corpus /new/disk/corpus")
        try:
            if self.speakers not in (None, "each") and not re.compile(self.speakers or "").groups:
                raise re.error("it has no group in brackets for the speaker")
        except re.error as error:
            raise DoctorError(f"--speakers takes `each` or a regular expression such as '^([^-]+)-': {error}") from None
        try:
            if self.text_encoding:
                codecs.decode(b"", self.text_encoding)
                "".encode(self.text_encoding)
        except (LookupError, TypeError) as error:
            raise DoctorError(f"--text-encoding {self.text_encoding}: no such encoding; try gbk or cp1252") from error

    def arguments(self) -> list[str]:
        """As they would stand on the command line, but for the loss limit."""
        words = ["--relocate", *self.relocate] if self.relocate else []
        for name in (
            "prefix_speakers",
            "convert_audio",
            "text_encoding",
            "utf8_lines",
            "speakers",
            "match_ids",
            "join_lines",
        ):
            if value := getattr(self, name):
                words += [f"--{name.replace('_', '-')}", *([] if value is True else [value])]
        return words
