"""Search for small changes that make a run finish or waste less. Only what has been replayed is offered."""

import heapq
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import counted, duration
from kaldi_doctor.forecasting.options import parse_chain_args
from kaldi_doctor.forecasting.remedies import Change, Remedy, against_failure, against_waste
from kaldi_doctor.forecasting.replay import Replayer, Run, Speech

_MOST_OFFERS = 3
_MOST_STEPS = 8
_WORTHWHILE_GAIN = 0.03
# Making egs anew is what costs, so a search may do it this often: more for small corpora, whose replays are quick.
_FEWEST_REMAKES, _MOST_REMAKES, _WORK = 6, 40, 6_000_000
_WORK_OF_A_JOB = 2_000

LOSSES = {
    "held_out": "held out",
    "skipped": "skipped",
    "too_short": "too short",
    "gaps": "in gaps between chunks",
    "discarded": "discarded by merging",
}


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
    changes: dict[str, Change]
    steps: int
    run: Run

    @property
    def size(self) -> float:
        return _size(self.changes, self.steps)

    @property
    def kept(self) -> float:
        return self.run.speech.kept if self.run.speech else 0.0

    @property
    def wasteful(self) -> bool:
        return bool(self.run.speech and self.run.speech.wasteful)


def _size(changes: dict[str, Change], steps: int) -> float:
    return sum(change.size for change in changes.values()) + 0.3 * steps


def advise(replayer: Replayer, run: Run) -> list[Advice]:
    """Smallest change first. If that one still wastes much, the last is the one that keeps the most speech."""
    search, start = _Search(replayer, run), _Trial({}, 0, run)
    offers = search.cures(start, _MOST_OFFERS) if run.failures else []
    if offers or not run.failures:
        thrifty = list(search.savings(offers[0] if offers else start))
        if not offers:
            offers = thrifty[: _MOST_OFFERS - 1]
        if thrifty and thrifty[-1].kept >= max(offer.kept for offer in offers) + _WORTHWHILE_GAIN:
            offers = [*offers[: _MOST_OFFERS - 1], thrifty[-1]]
    return [_advice(trial, search.args(trial.changes)) for trial in sorted(offers, key=lambda trial: trial.size)]


class _Search:
    def __init__(self, replayer: Replayer, run: Run) -> None:
        self._replayer = replayer
        self._options = run.options
        egs = int(run.training.egs.archives.sum()) if run.training else 0
        work = len(run.corpus) + egs // 8 + _WORK_OF_A_JOB * run.behaviour.jobs
        self._remakes = min(max(_WORK // work, _FEWEST_REMAKES), _MOST_REMAKES)

    def args(self, changes: dict[str, Change]) -> list[str]:
        """train.py heeds only the last --egs.opts, so that one repeats what the user gave."""
        args, egs_opts = [], {}
        for option, change in changes.items():
            if option.startswith("egs.opts "):
                egs_opts[option.split()[1]] = change.value
            else:
                args += [f"--{option}", change.value]
        if egs_opts:
            merged = dict(self._options.egs_opts) | egs_opts
            args += ["--egs.opts", " ".join(f"--{name} {shlex.quote(value)}" for name, value in merged.items())]
        return args

    def _try(self, changes: dict[str, Change], steps: int, overdraft: int = 0) -> _Trial | None:
        try:
            options = parse_chain_args(self.args(changes), self._options)
            if self._replayer.needs_new_egs(options):
                if self._remakes + overdraft <= 0:
                    return None
                self._remakes -= 1
            return _Trial(changes, steps, self._replayer.run(options))
        except DoctorError:
            return None  # past a limit of the forecast, so it cannot be proven

    def cures(self, start: _Trial, wanted: int) -> list[_Trial]:
        """The smallest sets of changes that make the run finish, none containing another."""
        found: list[_Trial] = []
        queue: list[tuple[float, int, dict[str, Change], int]] = []
        seen: set[frozenset[Change]] = set()

        def extend(trial: _Trial) -> None:
            for remedy in against_failure(trial.run) if trial.steps < start.steps + _MOST_STEPS else ():
                changes = _with(trial, remedy)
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
            # The first cure of a failing run is worth a longer wait.
            if trial := self._try(changes, steps, 0 if found or start.steps else _MOST_REMAKES // 2):
                (extend if trial.run.failures else found.append)(trial)
        return found

    def savings(self, trial: _Trial) -> Iterator[_Trial]:
        """Add the change that saves most for its size, for as long as the run is wasteful and one is worthwhile."""
        while trial.wasteful:
            gains = {}
            for remedy in against_waste(trial.run):
                other = self._try(_with(trial, remedy), trial.steps + 1)
                if other and other.run.failures:
                    other = next(iter(self.cures(other, 1)), None)
                if other and other.kept >= trial.kept + _WORTHWHILE_GAIN:
                    gains[(other.kept - trial.kept) / max(other.size - trial.size, 1)] = other
            if not gains:
                return
            yield (trial := gains[max(gains)])


def _with(trial: _Trial, remedy: Remedy) -> dict[str, Change]:
    return trial.changes | {change.option: change for change in remedy}


def _advice(trial: _Trial, args: list[str]) -> Advice:
    training, speech = trial.run.training, trial.run.speech
    assert training and speech
    *others, last = [change.phrase for change in trial.changes.values()]
    what = f"{', '.join(others)} and {last}" if others else last
    message = (
        f"{what[0].upper()}{what[1:]}: the run finishes, training on {speech.kept:.0%} of the speech "
        f"({duration(speech.trained * 3600)}) with {counted(training.minibatches, 'minibatch', 'minibatches')} "
        f"in {counted(training.schedule.num_iters, 'iteration')}."
    )
    if speech.wasteful:
        message += f" {'Most' if speech.kept < 0.5 else 'Much'} of the speech still goes unused: {losses(speech)}."
    return Advice(message, args, speech.kept, training.minibatches, training.schedule.num_iters)


def losses(speech: Speech) -> str:
    """For example "55% too short, 7% held out", largest first."""
    shares = sorted(((speech.share(getattr(speech, name)), label) for name, label in LOSSES.items()), reverse=True)
    return ", ".join(f"{share:.0%} {label}" for share, label in shares if share >= 0.005)
