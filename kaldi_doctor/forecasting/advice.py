"""Search for small changes that make a run finish or waste less. Only what has been replayed is offered."""

import heapq
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import counted
from kaldi_doctor.forecasting.adjustments import Adjustment, OptionChange, against_waste
from kaldi_doctor.forecasting.command_line import parse_chain_args
from kaldi_doctor.forecasting.replay.run import ReplayedRun, Replayer
from kaldi_doctor.forecasting.speech_wording import loss_shares, speech_amounts
from kaldi_doctor.forecasting.trainer import FailureMode, Trainer

_MOST_OFFERS = 3
_MOST_STEPS = 8
_WORTHWHILE_GAIN = 0.03
# Replaying the egs takes most of the time, so a search may do it only so often. A small corpus gets more replays.
_FEWEST_REMAKES, _MOST_REMAKES, _WORK = 6, 40, 6_000_000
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


def _size(changes: dict[str, OptionChange], steps: int) -> float:
    return sum(change.size for change in changes.values()) + 0.3 * steps


def advise(trainer: Trainer, replayer: Replayer, run: ReplayedRun) -> list[Advice]:
    """The smallest change comes first. If it still wastes much speech, the change that keeps the most is included."""
    search, start = _Search(trainer, replayer, run), _Trial({}, 0, run, trainer.failures(run))
    offers = search.cures(start, _MOST_OFFERS) if start.failures else []
    if offers or not start.failures:
        savings = list(search.savings(offers[0] if offers else start))
        if not offers:
            offers = savings[: _MOST_OFFERS - 1]
        if savings and savings[-1].kept >= max(offer.kept for offer in offers) + _WORTHWHILE_GAIN:
            offers = [*offers[: _MOST_OFFERS - 1], savings[-1]]
    return [_advice(trial, search.args(trial.changes)) for trial in sorted(offers, key=lambda trial: trial.size)]


class _Search:
    def __init__(self, trainer: Trainer, replayer: Replayer, run: ReplayedRun) -> None:
        self._trainer = trainer
        self._replayer = replayer
        self._options = run.options
        egs = int(run.training.egs.archives.sum()) if run.training else 0
        work = len(run.corpus) + egs // 8 + _WORK_OF_A_JOB * run.behaviour.jobs
        self._remakes = min(max(_WORK // work, _FEWEST_REMAKES), _MOST_REMAKES)

    def args(self, changes: dict[str, OptionChange]) -> list[str]:
        """train.py uses only the last --egs.opts, so a new one has to repeat what the user's own held."""
        args, egs_opts = [], {}
        for option, change in changes.items():
            if change.in_egs_opts:
                egs_opts[option] = change.value
            else:
                args += [f"--{option}", change.value]
        if egs_opts:
            merged = dict(self._options.egs_opts) | egs_opts
            args += ["--egs.opts", " ".join(f"--{name} {shlex.quote(value)}" for name, value in merged.items())]
        return args

    def _usable(self, adjustments: Iterable[Adjustment]) -> Iterator[Adjustment]:
        for adjustment in adjustments:
            if not any(change.option in self._trainer.never_advised for change in adjustment):
                yield adjustment

    def _try(self, changes: dict[str, OptionChange], steps: int, extra_remakes: int = 0) -> _Trial | None:
        try:
            options = parse_chain_args(self.args(changes), self._options)
            if self._replayer.needs_new_egs(options):
                if self._remakes + extra_remakes <= 0:
                    return None
                self._remakes -= 1
            run = self._replayer.run(options)
        except DoctorError:
            return None  # These options pass a limit of the forecast, so they cannot be shown to work.
        return _Trial(changes, steps, run, self._trainer.failures(run))

    def cures(self, start: _Trial, wanted: int) -> list[_Trial]:
        """The smallest sets of changes that make the run finish, none containing another."""
        found: list[_Trial] = []
        queue: list[tuple[float, int, dict[str, OptionChange], int]] = []
        seen: set[frozenset[OptionChange]] = set()

        def extend(trial: _Trial) -> None:
            if trial.steps >= start.steps + _MOST_STEPS:
                return
            for adjustment in self._usable(trial.failures[0].adjustments(trial.run)):
                changes = _with(trial, adjustment)
                if (key := frozenset(changes.values())) not in seen:
                    seen.add(key)
                    heapq.heappush(queue, (_size(changes, trial.steps + 1), len(seen), changes, trial.steps + 1))

        extend(start)
        # Once there is a cure, half of the effort is saved for the search against waste.
        reserve = self._remakes // 2
        while queue and len(found) < wanted and not (found and self._remakes <= reserve):
            _, _, changes, steps = heapq.heappop(queue)
            if any(cure.changes.keys() <= changes.keys() for cure in found):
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
            for adjustment in self._usable(against_waste(trial.run)):
                other = self._try(_with(trial, adjustment), trial.steps + 1)
                if other and other.failures:
                    other = next(iter(self.cures(other, 1)), None)
                if other and other.kept >= trial.kept + _WORTHWHILE_GAIN:
                    gains[(other.kept - trial.kept) / max(other.size - trial.size, 1)] = other
            if not gains:
                return
            yield (trial := gains[max(gains)])


def _with(trial: _Trial, adjustment: Adjustment) -> dict[str, OptionChange]:
    return trial.changes | {change.option: change for change in adjustment}


def _advice(trial: _Trial, args: list[str]) -> Advice:
    training, speech = trial.run.training, trial.run.speech
    assert training and speech
    *others, last = [change.phrase for change in trial.changes.values()]
    what = f"{', '.join(others)} and {last}" if others else last
    message = (
        f"{what[0].upper()}{what[1:]}: the run finishes, training on {speech.kept:.0%} of the speech "
        f"({speech_amounts(speech)['trained']}) with {counted(training.minibatches, 'minibatch', 'minibatches')} "
        f"in {counted(training.schedule.num_iters, 'iteration')}."
    )
    if speech.wasteful:
        message += f" {'Most' if speech.kept < 0.5 else 'Much'} of the speech still goes unused: {loss_shares(speech)}."
    return Advice(message, args, speech.kept, training.minibatches, training.schedule.num_iters)
