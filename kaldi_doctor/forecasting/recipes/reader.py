"""From a recipe's call of its trainer to the options of a forecast."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import quoted
from kaldi_doctor.forecasting.recipes.data_steps import AlignmentStep, DataVersion
from kaldi_doctor.forecasting.recipes.joint_calls import whole_runs
from kaldi_doctor.forecasting.recipes.kaldi_programs import TrainerCall
from kaldi_doctor.forecasting.recipes.lineage import nearest_on_disk
from kaldi_doctor.forecasting.recipes.recipe import Recipe, RecipeGap, RecipeValue
from kaldi_doctor.forecasting.recipes.shell.machine import Call
from kaldi_doctor.forecasting.recipes.shell.values import Place, ShellValue, is_known, known_parts
from kaldi_doctor.forecasting.recipes.tracing import Trace, trace_recipe
from kaldi_doctor.forecasting.train_options import ChainOptions
from kaldi_doctor.forecasting.trainers import TRAINERS, trainers_running

_DECIDES_COUNTS = re.compile(
    r"--(egs\.(chunk|opts|frames)|trainer\.(num-(epochs|chunk)|frames|samples|srand|optimization\.(num-jobs|do-))"
    r"|.*subsampling|.*minibatch|(min-|max-)?frames-per|num-(epochs|jobs|repeats|blocks|utts|heldout|diag)|raw-srand)"
)
"""Without these a forecast would be that of another run."""
_CHANGES_COUNTS = re.compile(
    r"--(.*online-ivector-dir|egs\.dir|(egs\.|exit-)?stage|.*-context-(initial|final)|process-.*)"
)
_PREFERRED = ("chain", "e2e")
"""A recipe that trains other networks too is mostly about these."""
_SETTLED_WITH_EGS = re.compile(r"--(stage|egs\.|trainer\.(frames|samples|srand))")
_IS_PATH = re.compile(r"--(.*dir|targets-scp|trainer\.input-model)")
_CONTEXTS = ("--model-left-context", "--model-right-context")


def options_from_recipe(
    command: str, beside: Sequence[str], parse: Callable[[Sequence[str]], ChainOptions]
) -> ChainOptions:
    """`beside` are options in the form --name=value, which win. `parse` reads a trainer's command line."""
    reading = _Reading(trace_recipe(command, _is_trainer), dict(word.partition("=")[::2] for word in beside))
    recipe = reading.recipe()
    beside = [word for word in beside if not word.startswith("--trainer-script=")]
    script, args = f"--trainer-script={reading.found.trainer}", [*reading.args(), *beside]
    try:
        options = parse([script, *args])
    except DoctorError as error:
        raise DoctorError(_located(str(error), recipe, script, beside, parse)) from None
    if recipe.data and "--feat-dir" not in recipe.beside:
        options = replace(options, feat_dir=Path(recipe.disk.name(nearest_on_disk(recipe.data))))
    return replace(options, recipe=recipe)


def _is_trainer(call: Call) -> bool:
    """Other programs are called train.py too."""
    is_chain = "chain/" in call.program or any(word.startswith("--tree-dir") for word in call.args)
    return bool(trainers_running(call.program)) and (is_chain or call.name != TRAINERS["chain"].script)


def _located(
    message: str, recipe: Recipe, script: str, beside: Sequence[str], parse: Callable[[Sequence[str]], ChainOptions]
) -> str:
    """The message, after the line whose option causes it."""
    suspects = [(f"{value.where}: ", [f"{value.option}={value.value}"]) for value in recipe.values]
    for where, args in [*suspects, ("", list(beside))]:
        try:
            parse([script, *args])
        except DoctorError as error:
            if str(error) == message:
                return where + message
    return f"{recipe.where}: {message}"


def _option(found: TrainerCall, name: str) -> str | None:
    return next((value.text for option, value in reversed(list(_paired(found.call))) if option == name), None)


def _paired(call: Call) -> Iterator[tuple[str, ShellValue]]:
    """Each option with its value. A word that is neither comes with an empty name."""
    rest = call.words[:0:-1]
    while rest:
        word = rest.pop()
        name, equals, value = word.text.partition("=")
        if not name.startswith("--") or not is_known(name):
            yield "", word
        elif equals:
            yield name, word._replace(text=value)
        elif rest and not re.fullmatch(r"--[a-z][^ ]*", rest[-1].text):
            yield name, rest.pop()
        else:
            question = "is a variable empty, or an = missing before a value that starts with --?"
            raise DoctorError(f"{word.place}: {name} gets no value, so {call.name} stops; {question}")


def _wanted(runs: list[TrainerCall], beside: dict[str, str]) -> list[TrainerCall]:
    if asked := beside.get("--trainer-script"):
        names = [asked, *(trainer.name for trainer in trainers_running(asked))]
        return [each for each in runs if each.trainer in names]
    return runs if "--dir" in beside else [each for each in runs if each.trainer in _PREFERRED] or runs


class _Reading:
    def __init__(self, trace: Trace, beside: dict[str, str]) -> None:
        runs = (whole_runs(calls, trace.with_every_stage) for calls in (trace.calls, trace.with_every_stage))
        trace = trace._replace(calls=_wanted(next(runs), beside), with_every_stage=_wanted(next(runs), beside))
        if not (trace.calls or trace.with_every_stage):
            which = f" for --trainer-script {beside['--trainer-script']}" if "--trainer-script" in beside else ""
            raise DoctorError(f"{trace.script}: reaches no call of a trainer{which}")
        self.trace, self.beside = trace, beside
        self.values: list[RecipeValue] = []
        self.kept: dict[str, ShellValue] = {}
        self.gaps: list[RecipeGap] = []
        self.premises: set[str] = set()
        self.calls = trace.calls or trace.with_every_stage
        self.found = self._with_later_parts(self._chosen())
        if "--nj" in beside and "nj" not in TRAINERS[self.found.trainer].options:
            beside["--lat-nj"] = beside["--nj"]
        same = (each for each in trace.with_every_stage if _is_same_run(each, self.found))
        self.history = next(same, self.found)

    def _chosen(self) -> TrainerCall:
        wanted = self.beside.get("--dir")
        for each in self.calls if wanted else ():
            if each.path(_option(each, "--dir") or "") == os.path.abspath(wanted or ""):
                return each
        return self.calls[0]

    def _with_later_parts(self, first: TrainerCall) -> TrainerCall:
        """One call may only make the egs and leave by --exit-stage, for another to go on. Together they are one run."""
        parts = [each for each in self.calls if _option(each, "--dir") == _option(first, "--dir")]
        if not _option(first, "--exit-stage") or _option(parts[-1], "--exit-stage") or parts[-1].undecided:
            return first
        pairs = [pair for pair in _paired(first.call) if pair[0] != "--exit-stage"]
        pairs += [pair for pair in _paired(parts[-1].call) if not _SETTLED_WITH_EGS.match(pair[0])]
        words = [value._replace(text=f"{name}={value.text}") if name else value for name, value in dict(pairs).items()]
        self.premises.add(f"the calls at {first.call.place} and {parts[-1].call.place} are two parts of one run")
        self.calls = [each for each in self.calls if each not in parts]
        call = Call([first.call.words[0], *words], first.call.place)
        return first._replace(call=call, lost_options=parts[-1].lost_options)

    def args(self) -> list[str]:
        return [f"{value.option}={value.value}" for value in self.values]

    def recipe(self) -> Recipe:
        for option, value in _paired(self.found.call):
            self._read_option(option, value)
        self._read_lattice_jobs()
        self._read_context()
        self._read_doubts()
        feat_dir, data = _option(self.found, "--feat-dir"), None
        if feat_dir and is_known(feat_dir):
            data = self.history.data.get(self.found.path(feat_dir)) or DataVersion(self.found.path(feat_dir))
        return Recipe(
            *self.found.call.place,
            script=self.trace.script,
            values=list(dict.fromkeys(self.values)),
            gaps=list(dict.fromkeys(self.gaps)),
            premises=sorted(self.premises),
            beside=frozenset(self.beside),
            data=data,
            disk=self.trace.disk,
            missing_scripts=bool(self.history.missing_scripts),
            changes_network=self._changes_network(),
            alignments=self._alignments(),
            shared=self._shared(),
            places=self.found.places,
        )

    def _alignments(self) -> list[AlignmentStep]:
        """Skipped stages tell how the directory of each was made."""
        lattices = self.found.path(_option(self.found, "--lat-dir") or "")
        made = {(each.data.path, each.target): each.data for each in self.history.alignments}
        others = (each for each in self.found.alignments if each.target != lattices)
        return [each._replace(data=made.get((each.data.path, each.target), each.data)) for each in others]

    def _shared(self) -> dict[str, Place]:
        # --ivectors and --per-utt only repeat another value.
        kept = {option: value for option, value in self.kept.items() if option not in ("--ivectors", "--per-utt")}
        uses = Counter(setting for value in kept.values() for setting in value.settings)
        return {
            option: value.used_at
            for option, value in kept.items()
            if value.used_at and any(uses[each] > 1 for each in value.settings if each.place == value.place)
        }

    def _changes_network(self) -> bool:
        path, written = self._made_file("--dir", "configs/network.xconfig")
        new = written or self.found.files.get(path or "")
        if not (path and new and self.trace.calls and (old := self.trace.disk.text(path))):
            return False
        return any(
            is_known(ours) and ours != theirs
            for ours, theirs in zip_longest(new.text.split(), old.split(), fillvalue="")
        )

    def _keep(self, option: str, value: ShellValue) -> None:
        if option not in self.beside:
            self.values.append(RecipeValue(*value.place, option, value.text))
            self.kept[option] = value
            self.premises |= value.premises

    def _unresolved(self, place: Place, message: str, option: str | None, changes_counts: bool = False) -> None:
        if option not in self.beside:
            self.gaps.append(RecipeGap(*place, "unresolved", message, option, changes_counts))

    def _read_option(self, option: str, value: ShellValue) -> None:
        if value.text.isspace() and not option:
            raise DoctorError(f"{value.place}: blanks after the backslash end the trainer's call here; remove them")
        if value.known and not option:
            raise DoctorError(f"{value.place}: {quoted(value.text)} is neither an option nor the value of one")
        if option.endswith("online-ivector-dir") and any(known_parts(value.text)) and option not in self.beside:
            self._keep("--ivectors", value._replace(text="true"))
        if value.known:
            is_elsewhere = value.text.strip() and _IS_PATH.fullmatch(option) and self.found.folder != os.getcwd()
            path = self.trace.disk.name(self.found.path(value.text)) if is_elsewhere else value.text
            self._keep(option, value._replace(text=path))
            return
        why = self.trace.unknowns.why(value.text)
        if not option:
            self._unresolved(value.place, f"some of the trainer's options are unknown: {why}", None, True)
        elif _DECIDES_COUNTS.match(option) and option not in self.beside:
            raise DoctorError(f"{value.place}: the value of {option} is unknown: {why}; give {option} beside --recipe")
        else:
            changes_counts = bool(_CHANGES_COUNTS.fullmatch(option))
            self._unresolved(value.place, f"the value of {option} is unknown: {why}", option, changes_counts)

    def _made_file(self, option: str, name: str) -> tuple[str | None, ShellValue | None]:
        """The path of a file in an option's directory, and what the recipe writes there if that counts."""
        given = self.beside.get(option)
        folder = os.path.abspath(given) if given else _option(self.found, option)
        if not folder:
            return None, None
        path = self.found.path(os.path.join(folder, name))
        now = self.found.files.get(path) if self.trace.calls else None
        if os.path.isfile(path) and not (now and now.known):
            return path, None
        return path, now if now and now.known else self.history.files.get(path) or now

    def _read_lattice_jobs(self) -> None:
        path, written = self._made_file("--lat-dir", "num_jobs")
        if written and written.known:
            if not (jobs := written.text.strip()).isdecimal() and "--lat-nj" not in self.beside:
                question = "; is a variable empty?" if not jobs or jobs.startswith("--") or "/" in jobs else ""
                raise DoctorError(f"{written.place}: the lattices' job count is {quoted(jobs)}, not a number{question}")
            self._keep("--lat-nj", written._replace(text=written.text.strip()))
            if self._made_file("--lat-dir", "per_utt")[1]:
                self._keep("--per-utt", written._replace(text="true"))
        elif path and not os.path.isfile(path):
            why = self.trace.unknowns.why(written.text) if written else "no step that was read makes the lattices"
            place = written.place if written else self.found.call.place
            self._unresolved(place, f"the lattices' job count is unknown: {why}", "--lat-nj", True)

    def _read_context(self) -> None:
        path, written = self._made_file("--dir", "configs/vars")
        if _option(self.found, "--trainer.input-model"):
            why = "it is that of --trainer.input-model"
        elif written and len(sides := re.findall(r"(?m)^model_(?:left|right)_context=([0-9]+)$", written.text)) == 2:
            for option, frames in zip(_CONTEXTS, sides):
                self._keep(option, written._replace(text=frames))
            return
        elif path and os.path.isfile(path):
            return
        elif written and not written.known:
            why = self.trace.unknowns.why(written.text)
        else:
            why = "no step that was read makes the network from an xconfig"
        if not set(_CONTEXTS) <= set(self.beside):
            message = f"the network's context is unknown: {why}"
            self._unresolved(self.found.call.place, message, " and ".join(_CONTEXTS))

    def _read_doubts(self) -> None:
        found, place = self.found, self.found.call.place
        passed = {option for option, _ in _paired(found.call)}
        if not passed & {"", "--dir"}:
            message = "the call lacks --dir, which the trainer needs; does a comment or an empty line end it early?"
            self.gaps.append(RecipeGap(*place, "stops", message, changes_counts=True))
        self.gaps += [RecipeGap(*where, "stops", text, changes_counts=True) for where, text in found.lost_options]
        for where, text in found.unread:
            self._unresolved(where, f"{text}, and it may set any variable", None, True)
        for where, name in self.history.missing_scripts:
            self._unresolved(where, f"the script {quoted(name)} is not there, so its steps were not read", None)
        if not self.trace.calls:
            self.premises.add(f"the stage that calls the trainer is run, although these options skip it ({place})")
        others = [each for each in self.calls if _texts(each) != _texts(found)]
        if others and found.undecided:
            message = f"it depends on this test whether the trainer is called at {place} or at {others[0].call.place}"
            self._unresolved(found.undecided[-1], message, "--dir", True)
        elif others:
            message = "the trainer is called here too, with other options; the forecast is for the first call"
            self._unresolved(others[0].call.place, message, "--dir")
        self.gaps += [RecipeGap(*where, "stops", text) for where, text in found.stops]
        for name, fault in self.trace.disk.windows_scripts.items():
            message = f"has {fault}, which bash takes for part of a command; save it with LF line ends and no BOM"
            self.gaps.append(RecipeGap(name, 1, "stops", message))


def _texts(found: TrainerCall) -> list[str]:
    return [word.text for word in found.call.words]


def _is_same_run(one: TrainerCall, other: TrainerCall) -> bool:
    return one.call.place == other.call.place and all(
        _option(one, name) == _option(other, name) for name in ("--feat-dir", "--lat-dir", "--dir")
    )
