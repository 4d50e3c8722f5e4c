"""Which data directory a recipe makes from which, and how."""

import os
import re
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from typing import NamedTuple

from kaldi_doctor.forecasting.recipes.script_options import ScriptArguments, script_arguments
from kaldi_doctor.forecasting.recipes.shell.machine import Call, ShellMachine
from kaldi_doctor.forecasting.recipes.shell.values import Place, ShellValue, known_parts

_SAME_LENGTHS = ("copy_data_dir.sh", "limit_feature_dim.sh", "shift_feats.sh")
_FILE_TOOLS = ("cp", "mv", "ln")
_OVERWRITING = ("cp", "mv", "ln", "install", "rsync", "scp", "sponge", "truncate", "patch", "ed", "ex")
_COMBINING = ("combine_data.sh", "combine_data_dirs.sh")
_IN_PLACE = ("resample_data_dir.sh", "get_allowed_lengths.py")
_ALLOWED_LENGTHS = ("perturb_speed_to_allowed_lengths.py", "get_allowed_lengths.py")
_EXTRACTION = re.compile(r"make_(mfcc|fbank|plp)(_pitch(_online)?)?\.sh")
_DECISIVE_TABLES = ("utt2spk", "segments", "wav.scp", "feats.scp", "text")


@dataclass(frozen=True, eq=False)
class DataVersion:
    """A data directory after one step. Without sources, it is one that the recipe expects to be there."""

    path: str
    place: Place | None = None
    sources: "tuple[DataVersion, ...]" = ()
    speed: ShellValue | None = None
    prefix: str = ""
    """What the step puts before the ids of utterances and speakers."""
    feat_config: ShellValue | None = None
    """With an absolute path."""
    config_changed_at: Place | None = None
    """Where the script writes the feature config, before this step reads it."""
    unmodelled: str = ""
    """What the step does, if its effect on the utterances cannot be worked out."""
    sets_allowed_lengths: bool = False
    edits_table: bool = False


class AlignmentStep(NamedTuple):
    """A step that splits a directory by speaker in order to align it."""

    name: str
    jobs: ShellValue
    data: DataVersion
    target: str


class DataSteps:
    def __init__(self) -> None:
        self.versions: dict[str, DataVersion] = {}
        self._written: dict[str, Place] = {}
        self._overwritten: dict[str, Place] = {}
        """Patterns for the files that tools write over, whose new text is not followed."""

    def at(self, path: str) -> DataVersion:
        return self.versions.get(path) or DataVersion(path)

    def _add(self, shell: ShellMachine, version: DataVersion) -> None:
        if shell.undecided and not version.unmodelled:
            version = replace(version, unmodelled=f"a step that depends on the test at {shell.undecided[-1]}")
        self.versions[version.path] = version

    def note_write(self, shell: ShellMachine, path: str) -> None:
        self._written[path] = shell.place
        folder, table = os.path.split(path)
        if table in _DECISIVE_TABLES and shell.state.files.get(path):
            edited = DataVersion(folder, shell.place, (self.at(folder),), unmodelled=f"an edit of {table}")
            self._add(shell, replace(edited, edits_table=True))

    def note_overwrite(self, shell: ShellMachine, call: Call) -> None:
        names = ["*".join(known_parts(word)) for word in call.args if not word.startswith("-")]
        if call.name not in _OVERWRITING or not names or not call.words[-1].known:
            return
        target = shell.path(names[0] if call.name == "patch" else names[-1])
        inside = [os.path.normpath(os.path.join(target, os.path.basename(name))) for name in names[:-1]]
        self._overwritten |= dict.fromkeys((target, *inside, *(f"{path}/*" for path in inside)), call.place)

    def _changed_at(self, shell: ShellMachine, path: str) -> Place | None:
        if path in shell.state.files:
            return self._written.get(path, shell.place)
        same_depth = (pattern for pattern in self._overwritten if pattern.count("/") == path.count("/"))
        return next((self._overwritten[pattern] for pattern in same_depth if fnmatch(path, pattern)), None)

    def note_known(self, shell: ShellMachine, call: Call) -> bool:
        """Returns whether the call is to a tool whose effect on data directories is known."""
        given = script_arguments(call)
        paths = [shell.path(operand.text) for operand in given.operands if not operand.text.startswith("-")]
        if not paths:
            return False
        made = DataVersion(paths[-1], call.place, tuple(map(self.at, paths[-2:-1])))
        if kind := _EXTRACTION.fullmatch(call.name):
            config = given.options.get(f"{kind[1]}_config") or ShellValue(f"conf/{kind[1]}.conf", call.place)
            config = config._replace(text=shell.path(config.text))
            made = DataVersion(paths[0], call.place, (self.at(paths[0]),), feat_config=config)
            made = replace(made, config_changed_at=self._changed_at(shell, config.text))
        elif call.name in _COMBINING:
            made = DataVersion(paths[0], call.place, tuple(map(self.at, paths[1:])))
        elif call.name == "perturb_data_dir_speed.sh":
            made = _perturbed(made, given.operands[0], given)
        elif call.name == "perturb_data_dir_speed_3way.sh":
            made = _three_way(made, given)
        elif call.name in _SAME_LENGTHS or (call.name in _FILE_TOOLS and self._copies_directory(call, paths)):
            made = _copied(made, given)
        elif call.name in _IN_PLACE:
            target = paths[-1] if call.name.endswith(".sh") else paths[min(1, len(paths) - 1)]
            made = _unmodelled(call, target, self.at(target))
        else:
            return False
        self._add(shell, made)
        return True

    def _copies_directory(self, call: Call, paths: list[str]) -> bool:
        is_recursive = call.name == "cp" and any(re.match("-[a-z]*[raR]", word) for word in call.args)
        return len(paths) == 2 and (is_recursive or paths[0] in self.versions or os.path.isdir(paths[0]))

    def note_other(self, shell: ShellMachine, call: Call) -> None:
        """Kaldi's tools name what they read first and what they write last, so any other one is taken to do so."""
        given = script_arguments(call)
        named = [value for name, value in given.options.items() if name.endswith("data_dir")]
        paths = [shell.path(word.text) for word in named or given.operands if "/" in word.text]
        if len(paths) > 1 and paths[0] != paths[-1]:
            self._add(shell, _unmodelled(call, paths[-1], self.at(paths[0])))


def _unmodelled(call: Call, path: str, source: DataVersion) -> DataVersion:
    name = call.name
    return DataVersion(path, call.place, (source,), unmodelled=name, sets_allowed_lengths=name in _ALLOWED_LENGTHS)


def _text(given: ScriptArguments, option: str, default: str = "") -> str:
    return given.options[option].text if option in given.options else default


def _perturbed(made: DataVersion, speed: ShellValue, given: ScriptArguments) -> DataVersion:
    if not re.fullmatch(r"[0-9]\.?[0-9]*", speed.text) or _text(given, "include_spk_prefix", "true") != "true":
        return replace(made, unmodelled="speed perturbation with these arguments")
    return replace(made, speed=speed, prefix=f"sp{speed.text}-")


def _three_way(made: DataVersion, given: ScriptArguments) -> DataVersion:
    assert made.place
    copy, with_prefix = replace(made, path=f"{made.path}_speed"), _text(given, "always_include_prefix", "false")
    if with_prefix not in ("true", "false"):
        copy = replace(copy, unmodelled="an unknown value of --always-include-prefix")
    slow, fast = (_perturbed(copy, ShellValue(speed, made.place), given) for speed in ("0.9", "1.1"))
    return replace(made, sources=(slow, replace(copy, prefix="sp1.0-" if with_prefix == "true" else ""), fast))


def _copied(made: DataVersion, given: ScriptArguments) -> DataVersion:
    others = set(given.options) & {"spk_suffix", "utt_suffix", "utts_per_spk_max"}
    if any(_text(given, name) for name in others) or _text(given, "utt_prefix") != _text(given, "spk_prefix"):
        return replace(made, unmodelled="a copy with other ids or speakers")
    return replace(made, prefix=_text(given, "utt_prefix"))
