"""Search for changes that make a run finish or waste less, and rank them. Only what has been replayed is offered."""

import heapq
import math
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import counted
from kaldi_doctor.forecasting.adjustments import Adjustment, OptionChange, restoring_egs_opts
from kaldi_doctor.forecasting.command_line import parse_chain_args
from kaldi_doctor.forecasting.replay.run import ReplayedRun, Replayer, same_egs
from kaldi_doctor.forecasting.speech_wording import loss_shares, speech_amounts
from kaldi_doctor.forecasting.train_options import ChainOptions
from kaldi_doctor.forecasting.trainer import FailureMode, Trainer

if TYPE_CHECKING:
    from kaldi_doctor.forecasting.recipes.recipe import LineEdit

_MOST_OFFERS = 3
_MOST_CURES = 6
_MOST_STEPS = 8
_NEARLY_AS_MUCH = 0.93
"""Changes that keep this share of the speech that the best one keeps are its equals."""
# A schedule is poor as far as it falls short of these.
_ENOUGH_ITERATIONS, _ENOUGH_MINIBATCHES_IN_JOB, _ENOUGH_EGS_IN_MINIBATCH = 16, 8, 8
_ENOUGH_OF_THE_JOBS, _ENOUGH_OF_AN_ARCHIVE = 0.25, 0.1
_WORTHWHILE_GAIN = 0.03
# Replaying the egs takes most of the time, so a search may do it only so often. A small corpus gets more replays.
_MOST_REMAKES, _WORK = 40, 6_000_000
_WORK_OF_A_JOB = 2_000


@dataclass(frozen=True)
class Advice:
    message: str
    args: list[str]
    """To append to the command line."""
    speech_kept: float
    """The share of all the speech that is trained on."""
    minibatches: int
    num_iters: int
    keeps: Literal["models", "egs", "nothing"] = field(repr=False)
    """What a run that died could go on with, after this change."""
    edits: "Sequence[LineEdit]" = ()
    """With --recipe, the lines to change."""


class _Trial(NamedTuple):
    """A run with some options changed. `steps` counts the adjustments that led to it."""

    changes: dict[str, OptionChange]
    steps: int
    run: ReplayedRun
    failures: list[FailureMode]

    @property
    def size(self) -> float:
        return _size(self.changes, self.steps)

    @property
    def kept(self) -> float:
        return self.run.speech.kept if self.run.speech else 0.0

    @property
    def wasteful(self) -> bool:
        return bool(self.run.speech and self.run.speech.wasteful)

    @property
    def is_last_resort(self) -> bool:
        return any(change.last_resort for change in self.changes.values())

    def schedule_flaws(self, asked: ChainOptions) -> int:
        """By how many halvings the iterations, a job's minibatches and a minibatch's egs fall short.

        It is one more flaw to leave most of the machines idle that the recipe asks for, or to make their archives tiny.
        """
        assert self.run.training
        merged, iterations = self.run.training.archives, self.run.training.schedule.num_iters
        minibatches = max(int(merged.minibatches.sum()), 1)
        shares = (
            iterations / _ENOUGH_ITERATIONS,
            minibatches / len(merged.egs) / _ENOUGH_MINIBATCHES_IN_JOB,
            max(int((merged.egs - merged.discarded).sum()), 1) / minibatches / _ENOUGH_EGS_IN_MINIBATCH,
        )
        is_idle = self.run.options.num_jobs_final < _ENOUGH_OF_THE_JOBS * asked.num_jobs_final
        is_chopped = self.run.options.archive_frames < _ENOUGH_OF_AN_ARCHIVE * asked.archive_frames
        return sum(max(round(-math.log2(share)), 0) for share in shares) + is_idle + is_chopped


def _size(changes: dict[str, OptionChange], steps: int) -> float:
    return sum(change.size for change in changes.values()) + 0.3 * steps


def advise(trainer: Trainer, replayer: Replayer, run: ReplayedRun) -> list[Advice]:
    """Best first."""
    search, start = _Search(trainer, replayer, run), _Trial({}, 0, run, trainer.failures(run))
    trials = _ranked(search.cures(start, _MOST_CURES), run) if start.failures else []
    for trial in trials[:_MOST_OFFERS] if start.failures else [start]:
        trials += search.savings(trial)
    return [_advice(trainer, trial, search.args(trial.changes), run) for trial in _ranked(trials, run)[:_MOST_OFFERS]]


def _ranked(trials: list[_Trial], before: ReplayedRun) -> list[_Trial]:
    """The most speech comes first. Among near equals the better schedule does, and then the smaller change."""
    left = [trial for trial in trials if not trial.is_last_resort] or trials
    ranked, asked = [], before.options
    while left:
        enough = _NEARLY_AS_MUCH * max(trial.kept for trial in left)
        equals = [trial for trial in left if trial.kept >= enough]
        ranked.append(best := min(equals, key=lambda trial: (trial.schedule_flaws(asked), trial.size, -trial.kept)))
        # Changing the same options, or more, is no alternative unless it keeps more speech.
        left = [t for t in left if not t.changes.keys() >= best.changes.keys() or t.kept > best.kept + _WORTHWHILE_GAIN]
    return ranked


class _Search:
    def __init__(self, trainer: Trainer, replayer: Replayer, run: ReplayedRun) -> None:
        self._trainer = trainer
        self._replayer = replayer
        self._options = run.options
        self._conditions = set(trainer.conditions(run))
        self._keeps_egs = not run.options.makes_egs
        of_egs = trainer.work(run.training.egs) if run.training else 0
        work = len(run.corpus) + of_egs + _WORK_OF_A_JOB * run.behaviour.jobs
        self._remakes = min(max(_WORK // work, trainer.fewest_remakes), _MOST_REMAKES)

    def args(self, changes: dict[str, OptionChange]) -> list[str]:
        """train.py uses only the last --egs.opts, so a new one has to repeat what all of the user's held."""
        args, egs_opts = [], {}
        for name, change in changes.items():
            option, in_egs_opts = self._trainer.option_for(name) or ("", False)
            if in_egs_opts:
                egs_opts[option] = change.value
            elif option:
                args += [f"--{option}", change.value]
        if egs_opts or "egs_opts" in changes:
            merged = dict(self._options.dropped_egs_opts + self._options.egs_opts) | egs_opts
            args += ["--egs.opts", " ".join(f"--{name} {shlex.quote(value)}" for name, value in merged.items())]
        return args

    def _usable(self, adjustments: Iterable[Adjustment]) -> Iterator[Adjustment]:
        for adjustment in adjustments:
            names = {change.field for change in adjustment} - {"egs_opts"}
            if all(self._trainer.option_for(name) and name not in self._trainer.never_advised for name in names):
                yield adjustment

    def _try(self, changes: dict[str, OptionChange], steps: int, extra_remakes: int = 0) -> _Trial | None:
        try:
            options = parse_chain_args(self.args(changes), self._options)
            if self._keeps_egs and not same_egs(options, self._options):
                return None
            if self._replayer.needs_new_egs(options):
                if self._remakes + extra_remakes <= 0:
                    return None
                self._remakes -= 1
            run = self._replayer.run(options)
        except DoctorError:
            return None  # These options pass a limit of the forecast, so they cannot be shown to work.
        if run.training and options.stage > run.training.schedule.num_iters:
            return None  # The resumed run would do nothing, and write no final model.
        failures = self._trainer.failures(run)
        if not failures and not set(self._trainer.conditions(run)) <= self._conditions:
            return None
        return _Trial(changes, steps, run, failures)

    def cures(self, start: _Trial, wanted: int) -> list[_Trial]:
        """The smallest sets of changes that make the run finish, none of which only adds to another."""
        found: list[_Trial] = []
        queue: list[tuple[float, int, dict[str, OptionChange], int]] = []
        seen: set[frozenset[OptionChange]] = set()

        def extend(trial: _Trial) -> None:
            if trial.steps >= start.steps + _MOST_STEPS:
                return
            for adjustment in self._usable([*restoring_egs_opts(trial.run), *trial.failures[0].adjustments(trial.run)]):
                changes = _with(trial, adjustment)
                if (key := frozenset(changes.values())) not in seen:
                    seen.add(key)
                    heapq.heappush(queue, (_size(changes, trial.steps + 1), len(seen), changes, trial.steps + 1))

        extend(start)
        # Once there is a cure, half of the effort is saved for the search against waste.
        reserve = self._remakes // 2
        while queue and len(found) < wanted and not (found and self._remakes <= reserve):
            _, _, changes, steps = heapq.heappop(queue)
            if any(cure.changes.items() <= changes.items() for cure in found):
                continue
            # Until the user's own run has one cure, the search may go over its allowance of replays.
            if trial := self._try(changes, steps, 0 if found or start.steps else _MOST_REMAKES // 2):
                if trial.failures:
                    extend(trial)
                else:
                    found.append(trial)
        return found

    def savings(self, trial: _Trial) -> Iterator[_Trial]:
        """While the run is wasteful, add the change that saves the most speech for its size, if it saves enough."""
        while trial.wasteful:
            gains = {}
            for adjustment in self._usable(self._trainer.against_waste(trial.run)):
                other = self._try(_with(trial, adjustment), trial.steps + 1)
                if other and other.failures:
                    other = next(iter(self.cures(other, 1)), None)
                # Some more speech is no reason to put other egs under a run that is resumed.
                if other and other.run.options.stage > 0 and not same_egs(other.run.options, trial.run.options):
                    continue
                if other and other.kept >= trial.kept + _WORTHWHILE_GAIN:
                    gains[(other.kept - trial.kept) / max(other.size - trial.size, 1)] = other
            if not gains:
                return
            yield (trial := gains[max(gains)])


def _with(trial: _Trial, adjustment: Adjustment) -> dict[str, OptionChange]:
    return trial.changes | {change.field: change for change in adjustment}


def _advice(trainer: Trainer, trial: _Trial, args: list[str], before: ReplayedRun) -> Advice:
    training, speech = trial.run.training, trial.run.speech
    assert training
    *others, last = [change.phrase for change in trial.changes.values()]
    what = f"{', '.join(others)} and {last}" if others else last
    share = f" on {speech.kept:.0%} of the speech ({speech_amounts(speech)['trained']})" if speech else ""
    message = (
        f"{what[0].upper()}{what[1:]}: the replay finishes, training{share} with "
        f"{counted(training.minibatches, 'minibatch', 'minibatches')} "
        f"in {counted(len(training.schedule.iterations), 'iteration')}."
    )
    if speech and speech.wasteful:
        message += f" {'Most' if speech.kept < 0.5 else 'Much'} of the speech still goes unused: {loss_shares(speech)}."
    if trainer.shell_scripts and (recipients := _recipients(trainer, args)):
        message += f" {recipients}."
    keeps: Literal["models", "egs", "nothing"] = "nothing"
    if before.training and same_egs(before.options, trial.run.options):
        keeps = "models" if before.training.schedule.num_iters == training.schedule.num_iters else "egs"
    return Advice(message, args, trial.kept, training.minibatches, training.schedule.num_iters, keeps)


def _recipients(trainer: Trainer, args: list[str]) -> str:
    """For example "get_egs.sh takes --num-repeats; train_raw_dnn.py takes --trainer.num-epochs"."""
    flags: dict[str, list[str]] = {}
    for option in (flag[2:] for flag in args[::2] if flag[2:] in trainer.options):
        script = trainer.shell_script_of(option)
        name, own = (script.name, script.own_name(option)) if script else (trainer.script, option)
        flags.setdefault(name, []).append(f"--{own}")
    return "; ".join(f"{script} takes {' and '.join(names)}" for script, names in flags.items())
