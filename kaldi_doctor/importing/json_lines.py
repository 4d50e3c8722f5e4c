"""Read a manifest with one JSON object on each line."""

import json
from collections.abc import Sequence
from itertools import repeat
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import quoted
from kaldi_doctor.importing.columns import choose_columns, require_columns
from kaldi_doctor.importing.import_options import ImportOptions, Role
from kaldi_doctor.importing.manifest import Manifest, ManifestBuilder
from kaldi_doctor.importing.text_file import line_blocks

_MOST_KEYS = 1000
# Numbers stay as they are written, like those of CSV.
_QUICK_DECODER = msgspec.json.Decoder(dict, float_hook=str)
# For the blocks that msgspec refuses. Python programs write NaN for an empty cell.
_DECODER = json.JSONDecoder(
    parse_float=str, parse_int=str, parse_constant=lambda name: name.removeprefix("NaN"), strict=False
)

Record = dict[str, Any]


def read_json_lines(path: Path, options: ImportOptions) -> Manifest:
    builder, done = ManifestBuilder(path), 0
    names: list[str] = []
    chosen: dict[Role, int] = {}
    for block in line_blocks(path, options.encoding):
        rows, records, malformed = _records(block)
        lines, done = np.array(rows, int) + done + 1, done + len(block)
        if not names and len(malformed) == len(records) > 0:
            raise DoctorError(
                f"{path}:{lines[0]}: is not JSON Lines, which has one whole object on each line: {malformed[0]}; "
                "`jq -c '.[]'` writes a JSON list that way"
            )
        if not set(names).issuperset(set().union(*records)):
            names = list(dict.fromkeys([*names, *(key for record in records for key in record)]))
            if len(names) > _MOST_KEYS:
                raise DoctorError(f"{path}: its objects have more than the limit of {_MOST_KEYS:,} different keys")
            earlier, chosen = chosen, choose_columns(names, options, str(path))
            for role in earlier:
                if earlier[role] != chosen[role]:
                    keys = f"{quoted(names[earlier[role]])} or {quoted(names[chosen[role]])}"
                    raise DoctorError(f"{path}: the {role} could be in {keys}; choose with --{role}-column")
        builder.add(lines, {role: _values(records, names[key], malformed) for role, key in chosen.items()}, malformed)
    require_columns(names, chosen, options, str(path))
    return builder.finish("JSON Lines", names, chosen)


def _records(block: list[str]) -> tuple[Sequence[int], list[Record], dict[int, str]]:
    """The places of the lines that are not blank, their objects, and the faults by the place among those objects."""
    try:
        return range(len(block)), list(map(_QUICK_DECODER.decode, block)), {}
    except (msgspec.DecodeError, RecursionError):
        pass
    rows = [row for row, line in enumerate(block) if line.strip()]
    parsed = [_record(block[row]) for row in rows]
    malformed = {place: item for place, item in enumerate(parsed) if isinstance(item, str)}
    return rows, [{} if isinstance(item, str) else item for item in parsed], malformed


def _record(line: str) -> Record | str:
    """The object, or why there is none. Files that were joined may have a byte order mark on any line."""
    try:
        record = _DECODER.decode(line.strip().removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        return f"not JSON at character {error.pos + 1} ({error.msg.removesuffix(' at')})"
    except RecursionError:
        return "nested too deeply"
    return record if isinstance(record, dict) else "not a JSON object"


def _values(records: list[Record], key: str, malformed: dict[int, str]) -> list[str]:
    values: list[Any] = list(map(dict.get, records, repeat(key), repeat("")))
    if (types := set(map(type, values))) <= {str, int}:
        return list(map(str, values)) if int in types else values
    for row, value in enumerate(values):
        if isinstance(value, dict) and "path" in value:  # as Hugging Face's datasets write audio
            value = value["path"]
        if type(value) is int:
            value = str(value)
        if not isinstance(value, str | None):
            malformed[row] = f"{quoted(key)} is neither text nor a number"
        values[row] = value if isinstance(value, str) else ""
    return values
