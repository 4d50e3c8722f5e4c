"""What a directory is required to have."""

from dataclasses import dataclass
from os import PathLike


@dataclass(frozen=True)
class CheckOptions:
    """The flags of validate_data_dir.sh, and ours. A table that exists is checked even if it is not required."""

    require_feats: bool = False
    no_text: bool = False
    no_wav: bool = False
    no_spk_sort: bool = False
    non_print: bool = False
    lang: str | PathLike[str] | None = None
    toolkit: str | None = None
    """None lets the directory and its recipe show it."""
