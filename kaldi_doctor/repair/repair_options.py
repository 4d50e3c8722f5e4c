"""What a repair may do."""

import codecs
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

    def __post_init__(self) -> None:
        try:
            if self.text_encoding:
                codecs.decode(b"", self.text_encoding)
                "".encode(self.text_encoding)
        except (LookupError, TypeError) as error:
            raise DoctorError(f"--text-encoding {self.text_encoding}: no such encoding; try gbk or cp1252") from error
