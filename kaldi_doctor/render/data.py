"""Any result as JSON or as shell assignments."""

import dataclasses
import json
import re
import shlex
from collections.abc import Iterator, Mapping
from os import PathLike
from typing import Any

from kaldi_doctor.core.findings import SEVERITIES, Cause
from kaldi_doctor.core.results import Result


def _public_fields(record: Any) -> dict[str, Any]:
    fields = {field.name: getattr(record, field.name) for field in dataclasses.fields(record) if field.repr}
    return {name: value._asdict() if isinstance(value, Cause) else value for name, value in fields.items()}


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return _public_fields(value)
    if isinstance(value, PathLike):
        return str(value)
    return value.tolist() if hasattr(value, "tolist") else list(value)


def _top_level(result: Result) -> dict[str, Any]:
    return {"ok": result.ok, "verdict": result.verdict, **_public_fields(result)}


def as_json(result: Result) -> str:
    return json.dumps(_top_level(result), default=_plain)


def shell_lines(result: Result) -> Iterator[str]:
    """The result's single values, nested names joined by underscores. Of lists, only those of numbers."""
    values = _top_level(result)
    values |= {f"num_{severity}s": len(result.having(severity)) for severity in SEVERITIES}
    if "conditions" in values:
        values["num_conditions"] = len(values["conditions"])
    values["codes"] = " ".join(dict.fromkeys(finding.code for finding in result.findings))
    for name, value in values.items():
        yield from _assignments(name, value)


def _assignments(name: str, value: Any) -> Iterator[str]:
    if dataclasses.is_dataclass(value):
        value = _public_fields(value)
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _assignments(f"{name}_{re.sub('[^A-Za-z0-9]', '_', str(key))}", inner)
    elif isinstance(value, list | tuple) and value and all(isinstance(item, int | float) for item in value):
        yield f"{name}='{' '.join(map(str, value))}'"
    elif value is None:
        yield f"{name}=''"
    elif isinstance(value, bool):
        yield f"{name}={str(value).lower()}"
    elif isinstance(value, str | int | float | PathLike):
        yield f"{name}={shlex.quote(str(value))}"
