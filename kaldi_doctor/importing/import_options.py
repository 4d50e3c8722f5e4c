"""How to read a manifest, and what to make of it."""

from dataclasses import dataclass
from os import PathLike
from typing import Literal, get_args

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import quoted

Role = Literal["audio", "text", "speaker", "id", "start", "end", "duration", "channel"]
"""What a column of a manifest holds."""
ROLES: tuple[Role, ...] = get_args(Role)

TimeColumnUnit = Literal["seconds", "ms", "samples"]
TIME_UNITS: tuple[TimeColumnUnit, ...] = get_args(TimeColumnUnit)


@dataclass(frozen=True)
class ImportOptions:
    """A column is given by its name, by its number from 1, or as "none". Without any of these, the header decides."""

    audio_dir: str | PathLike[str] | None = None
    """Where the manifest's relative paths start."""
    audio_column: str | int | None = None
    text_column: str | int | None = None
    speaker_column: str | int | None = None
    id_column: str | int | None = None
    start_column: str | int | None = None
    end_column: str | int | None = None
    duration_column: str | int | None = None
    channel_column: str | int | None = None
    time_unit: TimeColumnUnit | None = None
    delimiter: str | None = None
    quotes: bool | None = None
    """Whether quotation marks enclose cells. If not, they are part of the text."""
    encoding: str = "utf-8"
    sample_rate: int | None = None
    max_loss: float = 0.5
    """The largest share of the rows that may be left out."""

    def __post_init__(self) -> None:
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n\0'):
            raise DoctorError(f"--delimiter is {quoted(self.delimiter)}; give one character, such as ';', or `tab`")
        if self.time_unit not in (None, *TIME_UNITS):
            raise DoctorError(f"--time-unit is {quoted(str(self.time_unit))}, not one of {', '.join(TIME_UNITS)}")
        if self.sample_rate is not None and not 1000 <= self.sample_rate <= 768_000:
            raise DoctorError(f"--sample-rate is {self.sample_rate}; give it in Hz, such as 16000")
        if not 0 <= self.max_loss <= 1:
            raise DoctorError(f"--max-loss is {self.max_loss}; give a share from 0 to 1")
        try:
            "".encode(self.encoding)
        except (LookupError, ValueError):
            raise DoctorError(f"--encoding {self.encoding}: no such encoding; try utf-16, cp1252 or gbk") from None

    def column(self, role: Role) -> str | None:
        given = getattr(self, f"{role}_column")
        return None if given is None else str(given)
