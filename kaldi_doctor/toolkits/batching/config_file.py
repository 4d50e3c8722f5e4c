"""A toolkit's YAML config. Reading it builds only plain values, so it can run nothing."""

import re
from collections.abc import Sequence
from dataclasses import Field
from pathlib import Path
from typing import Any

import yaml

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import did_you_mean, quoted
from kaldi_doctor.toolkits.batching.missing_paths import existing_path
from kaldi_doctor.toolkits.batching.option_values import value_from_yaml

_LARGEST_FILE = 4 << 20
_MOST_KEYS = 200_000
_REFERENCE = re.compile(r"\$\{([\w.]+)\}")
_MOST_REFERENCES = 10


class _Loader(yaml.SafeLoader):
    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        """Each `<<` can double the keys, so a few lines could otherwise fill the memory."""
        super().flatten_mapping(node)
        if len(node.value) > _MOST_KEYS:
            raise yaml.MarkedYAMLError(problem=f"more than {_MOST_KEYS:,} keys", problem_mark=node.start_mark)


class ConfigFile:
    def __init__(self, path: Path | None, overrides: Sequence[str]) -> None:
        """An override is `key.inner=value`, with any plus signs before it."""
        self._path = path
        self._root, self._settings = _read(path) if path else _parsed("", "")
        self._overrides: dict[str, Any] = {}
        for override in overrides:
            key, equals, value = override.lstrip("+").partition("=")
            if not (key and equals):
                raise DoctorError(f"{quoted(override)} is not of the form ++key=value")
            self._overrides[key] = value

    def values(self, options: Sequence[Field[Any]]) -> dict[str, Any]:
        """For those options that are set. An empty value leaves the default, and so does ESPnet's `none`."""
        values = {}
        for option in options:
            for key in reversed(option.metadata["keys"]):
                if (written := self._resolved(key)) not in (None, "none", "None"):
                    try:
                        values[option.name] = value_from_yaml(option, written)
                    except DoctorError as error:
                        raise DoctorError(f"{self._place(key)}: {error}") from None
        return values

    def require_known_keys(self, sections: Sequence[str], options: Sequence[Field[Any]]) -> None:
        keys = [key.rpartition(".") for option in options for key in option.metadata["keys"]]
        for section in sections:
            known = [name for parent, _, name in keys if parent == section]
            for name in map(str, found if isinstance(found := self._written(section), dict) else ()):
                if name not in known:
                    suggestion = did_you_mean(name, known) or f"its keys are {', '.join(known)}"
                    place = self._place(f"{section}.{name}")
                    raise DoctorError(f"{place}: {section} has no key {quoted(name)}; {suggestion}")

    def _resolved(self, key: str) -> Any:
        """FunASR's configs refer to another key as ${key.inner}."""
        written = self._written(key)
        for _ in range(_MOST_REFERENCES):
            if not (isinstance(written, str) and (reference := _REFERENCE.fullmatch(written))):
                return written
            if (written := self._written(reference[1])) is None:
                break
        raise DoctorError(f"{self._place(key)}: {key} refers to a key that has no value")

    def _written(self, key: str) -> Any:
        if key in self._overrides:
            return _parsed(self._overrides[key], self._place(key))[1]
        found = self._settings
        for name in key.split("."):
            found = found.get(name) if isinstance(found, dict) else None
        return found

    def _place(self, key: str) -> str:
        if key in self._overrides:
            return f"++{key}"
        node, line = self._root, 0
        for name in key.split("."):
            for written, inner in node.value if isinstance(node, yaml.MappingNode) else ():
                if written.value == name:
                    node, line = inner, written.start_mark.line
        return f"{self._path}:{line + 1}"


def _read(path: Path) -> tuple[yaml.Node | None, Any]:
    if not existing_path(path).is_file():
        raise DoctorError(f"{path}: is a directory, pipe or device, not a config")
    if path.stat().st_size > _LARGEST_FILE:
        raise DoctorError(f"{path}: is larger than the limit of {_LARGEST_FILE >> 20} MiB for a config")
    try:
        root, settings = _parsed(path.read_text(encoding="utf-8-sig"), str(path))
    except UnicodeDecodeError:
        raise DoctorError(f"{path}: is not saved as UTF-8") from None
    if not isinstance(settings, dict):
        raise DoctorError(f"{path}: holds no `key: value` lines, so it is not a YAML config")
    return root, settings


def _parsed(text: str, source: str) -> tuple[yaml.Node | None, Any]:
    """The nodes, which know their lines, and the values."""
    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        return root, loader.construct_document(root) if root else None
    except yaml.MarkedYAMLError as error:
        line = f":{error.problem_mark.line + 1}" if error.problem_mark and "\n" in text else ""
        raise DoctorError(f"{source}{line}: is not plain YAML: {error.problem}") from None
    except RecursionError:
        raise DoctorError(f"{source}: is nested too deeply") from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:  # PyYAML raises these for a bad scalar
        raise DoctorError(f"{source}: is not plain YAML: {str(error).splitlines()[0]}") from None
