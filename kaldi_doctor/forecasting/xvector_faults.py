"""The ways to die of x-vector training that other trainers do not have, and what may cure the shared ones here."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, listed
from kaldi_doctor.forecasting import adjustments, failures
from kaldi_doctor.forecasting.adjustments import Adjustment, OptionChange, egs_change, two_digits
from kaldi_doctor.forecasting.option_faults import OPTION_VALUE, Flag, objection_mode
from kaldi_doctor.forecasting.replay.egs_dir import Egs
from kaldi_doctor.forecasting.replay.run import ReplayedRun
from kaldi_doctor.forecasting.replay.xvector_egs import DrawnEgs, EndlessSearch
from kaldi_doctor.forecasting.trainer import FailureMode, FailureReport, RunContext
from kaldi_doctor.forecasting.xvector_options import xvector

_FEWEST_FRAMES_IN_ARCHIVE = 1000
_SMALLEST_ADVISED_SUBSET = 10
_WORK_OF_AN_ARCHIVE, _MOST_WORK_TRIED = 2_000, 1_000_000
_PARTS = {"train": "the training data", "train_subset": "the training subset", "valid": "the validation set"}

SPEAKER_WITHOUT_CHUNK = Rule(
    "speaker-without-chunk",
    "error",
    "In x-vector training, a speaker has no utterance as long as the chunk, in the training data or in a subset",
    effect="allocate_egs.py searches for such an utterance for ever, without a message",
    advice="leave out the utterances that are shorter than --max-frames-per-chunk, or lower that option",
)
CHUNKS_UNFIT_FOR_NETWORK = Rule(
    "chunks-unfit-for-network",
    "error",
    "The x-vector egs lack the context that the network needs, or --egs.frames-per-eg is not 1",
    effect="the egs are written, then train_raw_dnn.py stops",
    advice="give --egs.frames-per-eg 1, a network that pools from frame 0 on, and a --min-frames-per-chunk above the "
    "frames that its first layers span",
)


def endless_searches(run: ReplayedRun) -> list[EndlessSearch]:
    return run.training.egs.endless if run.training and isinstance(run.training.egs, DrawnEgs) else []


def filter_hint(context: RunContext, frames: int) -> Hint:
    """The command is offered only if the directory itself has the lengths that were replayed, and enough is left."""
    _, inputs, run = context
    kept = int(np.count_nonzero(run.corpus.frames >= frames))
    text = f"keep only the {counted(kept, 'utterance')} of at least {frames:,} frames"
    if kept <= run.behaviour.subset_utts:
        return Hint("use shorter chunks, or join short utterances with utils/data/combine_short_segments.sh")
    if inputs.is_made_later:
        return Hint(f"once the features are made, {text}, with the option --min-frames of the command `filter`")
    target = Path(f"{inputs.directory}_min{frames}")
    return Hint(text, ["kaldi-doctor", "filter", inputs.directory, target, "--min-frames", str(frames)])


def _report_endless_search(context: RunContext) -> FailureReport:
    _, inputs, run = context
    searches = endless_searches(run)
    (part, width, speakers), names = searches[0], inputs.speakers.take(searches[0].speakers)
    message = f"in {_PARTS[part]}, no utterance is {width:,} frames long for {counted(len(speakers), 'speaker')}: "
    message += listed(names, 5)
    for other in searches[1:]:
        message += f"; the same at {other.width:,} frames in {_PARTS[other.part]} for "
        message += listed(inputs.speakers.take(other.speakers))
    stuck = list(dict.fromkeys(np.concatenate([search.speakers for search in searches]).tolist()))
    finding = SPEAKER_WITHOUT_CHUNK.finding(
        message,
        file=inputs.directory,
        ids=inputs.speakers.take(np.array(stuck)),
        space="speaker",
        effect=f"allocate_egs.py searches for ever, and allocate_examples_{part}.log shows no error",
        hint=filter_hint(context, xvector(run.options).most_width),
    )
    reason = f"allocate_egs.py never ends, as speaker {listed(names[:1])} has no utterance of {width:,} frames"
    return FailureReport(f"{reason} in {_PARTS[part]}", finding, keeps_hint=True)


def _against_endless_search(run: ReplayedRun) -> Iterator[Adjustment]:
    assert run.training and isinstance(run.training.egs, DrawnEgs)
    options, safe = xvector(run.options), run.training.egs.safe_width
    if safe >= 2:
        shorter = egs_change("most_width", most := two_digits(safe), f"draw chunks of at most {most:,} frames")
        if most < options.least_width:
            least = min(max(most // 2, _shortest_computable(run), 2), most)
            shorter += egs_change("least_width", least, f"of at least {least:,}")
        yield shorter
    if endless_searches(run)[0].part != "train" and run.behaviour.subset_utts >= 2 * _SMALLEST_ADVISED_SUBSET:
        yield from adjustments.subsets_of(run, run.behaviour.subset_utts / 2)


def _against_allocation(run: ReplayedRun, flag: Flag) -> Iterator[str]:
    options = xvector(run.options)
    if options.least_width < 2:
        yield f"allocate_egs.py refuses a {flag('least_width')} under 2"
    if options.most_width < options.least_width:
        yield f"allocate_egs.py refuses a {flag('most_width')} under {flag('least_width')}, {options.least_width:,}"
    for name in ("frames_per_iter", "diagnostic_frames"):
        if getattr(options, name) < _FEWEST_FRAMES_IN_ARCHIVE:
            yield f"allocate_egs.py refuses a {flag(name)} under {_FEWEST_FRAMES_IN_ARCHIVE:,}"


def _allowed_values(run: ReplayedRun) -> Iterator[Adjustment]:
    options, fewest = xvector(run.options), _FEWEST_FRAMES_IN_ARCHIVE
    if not 2 <= options.least_width <= options.most_width:
        least = max(options.most_width // 2, 2)
        yield egs_change("least_width", least, f"draw chunks of at least {least:,} frames")
    if options.frames_per_iter < fewest:
        yield egs_change("frames_per_iter", fewest, f"put {fewest:,} frames in an archive")
    if options.diagnostic_frames < fewest:
        yield egs_change("diagnostic_frames", fewest, f"put {fewest:,} frames in a diagnostic archive")


def _shortest_computable(run: ReplayedRun) -> int:
    network = run.corpus.network
    return max(network.widest_span + 1 if network else 0, run.options.model_right_context or 0)


def _against_egs_dir(run: ReplayedRun, flag: Flag) -> Iterator[str]:
    options = xvector(run.options)
    if left := options.model_left_context:
        yield f"the network needs a left context of {left}, and x-vector egs have none"
    if (right := options.model_right_context or 0) > options.least_width:
        yield f"the network needs a right context of {right}, but {flag('least_width')} is {options.least_width}"
    if options.frames_per_eg != 1:
        yield f"{flag('frames_per_eg')} is {options.frames_per_eg}, but x-vector egs need 1"


def _fitting_egs(run: ReplayedRun) -> Iterator[Adjustment]:
    options = xvector(run.options)
    if options.frames_per_eg != 1:
        yield (OptionChange("frames_per_eg", "1", "tell the trainer that an eg has one output frame", 1),)
    elif options.least_width < (least := _shortest_computable(run)):
        yield egs_change("least_width", least, f"draw chunks of at least {least:,} frames")


def _too_short_to_compute(step: str) -> FailureMode:
    def objections(run: ReplayedRun, flag: Flag) -> Iterator[str]:
        if not (run.training and run.corpus.network):
            return
        egs, schedule, needed = run.training.egs, run.training.schedule, run.corpus.network.widest_span + 1
        read = egs.archives[np.array(schedule.turns[: schedule.archives], int) % schedule.archives]
        counts = read if step == "train" else egs.combine if run.training.combine else read[:0]
        if short := [each.width for each, count in zip(egs.types, counts.sum(axis=0)) if count and each.width < needed]:
            yield f"the network's first layers span {needed} frames, so it cannot compute chunks of {short[0]}"

    return objection_mode(step, CHUNKS_UNFIT_FOR_NETWORK, objections, _fitting_egs)


def work(egs: Egs) -> int:
    return 2 * int(egs.archives.sum()) + _WORK_OF_AN_ARCHIVE * len(egs.archives)


def more_repeats(run: ReplayedRun, factor: float = 2) -> Iterator[Adjustment]:
    """Twice the repeats make twice the archives too, so this is tried only where the replay stays quick."""
    assert run.training
    repeats = int(np.ceil(xvector(run.options).num_repeats * factor))
    if factor**2 * work(run.training.egs) <= _MOST_WORK_TRIED:
        yield egs_change("num_repeats", repeats, f"draw {repeats:,} chunks of each speaker for an archive")


def _against_starved_job(run: ReplayedRun) -> Iterator[Adjustment]:
    assert run.training
    yield from adjustments.smaller_minibatches(run, lambda training: not training.starved)
    yield from adjustments.larger_archives(run)
    fewest = max(int(run.training.egs.archives.sum(axis=1).min()), 1)
    yield from more_repeats(run, max(run.options.minibatch_rule.largest / fewest, 2))


def _against_too_many_jobs(run: ReplayedRun) -> Iterator[Adjustment]:
    assert run.training
    yield from adjustments.against_too_many_jobs(run)
    wanted = (run.options.num_jobs_final - 1) * run.options.frames_per_iter
    # Far more repeats would only draw the same speech over and over.
    if (factor := wanted / max(run.training.egs.planned_frames, 1)) <= 4:
        yield from more_repeats(run, factor)


ALLOCATION_OPTIONS = objection_mode("get_egs", OPTION_VALUE, _against_allocation, _allowed_values)
ENDLESS_SEARCH = FailureMode(
    "get_egs",
    SPEAKER_WITHOUT_CHUNK,
    lambda run: bool(endless_searches(run)),
    _report_endless_search,
    _against_endless_search,
)
UNFIT_EGS = objection_mode("setup", CHUNKS_UNFIT_FOR_NETWORK, _against_egs_dir, _fitting_egs)
TOO_FEW_ARCHIVES = failures.TOO_FEW_ARCHIVES._replace(adjustments=_against_too_many_jobs)
SHORT_IN_TRAINING, SHORT_IN_COMBINE = map(_too_short_to_compute, ("train", "combine"))
STARVED_JOB = failures.STARVED_JOB._replace(adjustments=_against_starved_job)
