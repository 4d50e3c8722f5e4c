"""Which column of a manifest holds what."""

import re
from collections.abc import Sequence

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import listed, quoted
from kaldi_doctor.importing.import_options import ROLES, ImportOptions, Role

NO_COLUMN = "none"

# Names are compared in lower case, without spaces and punctuation. Those after the bar are a second choice.
_NAMES: dict[Role, str] = {
    "audio": """audio audiofile audiofilename audiofilepath audiopath file filename filepath path wav wavfile
        wavfilename wavpath | audioname clip recording source""",
    "text": "sentence text transcript transcription txt words wrd | normalizedtext rawtext target tgttext",
    "speaker": "clientid speaker speakerid spk spkid | reader speakername",
    "id": "key uttid utteranceid | id segmentid",
    "start": "begin begintime onset start starttime | offset",
    "end": "end endtime stop stoptime |",
    "duration": "dur duration |",
    "channel": "channel |",
}
_TIMES: tuple[Role, ...] = ("start", "end", "duration")
_UNIT = re.compile("(ms|s|secs?|seconds|samples?)$")
_NEVER_TEXT = frozenset("age gender lang language locale numsamples samplerate samplingrate vad wavfilesize".split())  # noqa: SIM905


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _rank(name: str, role: Role) -> int | None:
    """0 for a usual name of the role, 1 for a name that could also mean something else."""
    spellings = {_plain(name), _UNIT.sub("", _plain(name)) if role in _TIMES else ""}
    return next((rank for rank, names in enumerate(_NAMES[role].split("|")) if spellings & set(names.split())), None)


def unit_in_name(name: str) -> str | None:
    """The unit of a column such as start_ms or "End (samples)"."""
    unit = _UNIT.search(_plain(name))
    return unit and {"ms": "ms", "sample": "samples", "samples": "samples"}.get(unit[0], "seconds")


def known_names(cells: Sequence[str], options: ImportOptions) -> int:
    """How many of the cells are names of columns; 0 unless one of them can be that of the audio."""
    asked = {role: _plain(name) for role in ROLES if (name := options.column(role)) and not name.isdecimal()}
    roles = [
        role for cell in cells for role in ROLES if _rank(cell, role) is not None or asked.get(role) == _plain(cell)
    ]
    return len(roles) if "audio" in roles else 0


def choose_columns(names: Sequence[str], options: ImportOptions, where: str) -> dict[Role, int]:
    """The place of each role's column. A column that an option names but `names` lacks is left to `require_columns`."""
    chosen: dict[Role, int] = {}
    for role in ROLES:
        if (asked := options.column(role)) not in (None, NO_COLUMN) and (places := _places_of(str(asked), names)):
            chosen[role] = _only(places, role, names, where)
    for role in ROLES:
        if options.column(role) is None:
            ranks = {place: _rank(name, role) for place, name in enumerate(names) if place not in chosen.values()}
            if known := [rank for rank in ranks.values() if rank is not None]:
                chosen[role] = _only([place for place in ranks if ranks[place] == min(known)], role, names, where)
    # Annotation tools pair an onset with an offset, which is then the end.
    offsets = [place for place, name in enumerate(names) if _rank(name, "start") == 1 and place not in chosen.values()]
    if offsets and "start" in chosen and _plain(names[chosen["start"]]).startswith("onset") and not options.end_column:
        chosen.setdefault("end", offsets[0])
    return chosen


def _places_of(asked: str, names: Sequence[str]) -> list[int]:
    if exact := [place for place, name in enumerate(names) if name == asked]:
        return exact
    if asked.isdecimal():
        return [place for place in range(len(names)) if str(place + 1) == asked]
    return [place for place, name in enumerate(names) if _plain(name) == _plain(asked)]


def _only(places: list[int], role: Role, names: Sequence[str], where: str) -> int:
    if len(places) > 1:
        columns = " or ".join(f"{quoted(names[place])} (column {place + 1})" for place in places[:4])
        raise DoctorError(f"{where}: the {role} could be in {columns}; choose with --{role}-column")
    return places[0]


def require_columns(names: Sequence[str], chosen: dict[Role, int], options: ImportOptions, where: str) -> None:
    columns = f"the columns are {listed(names, 20)}"
    for role in ROLES:
        if role not in chosen and (asked := options.column(role)) not in (None, NO_COLUMN):
            raise DoctorError(f"{where}: there is no column {quoted(str(asked))} for --{role}-column; {columns}")
    if "audio" not in chosen:
        raise DoctorError(f"{where}: no column is known to hold the audio; name it with --audio-column; {columns}")


def could_be_text(names: Sequence[str]) -> list[str]:
    return [name for name in names if name and _plain(name) not in _NEVER_TEXT]
