"""The findings about speech that a run loses without stopping."""

from pathlib import Path

import numpy as np

from kaldi_doctor.core.findings import Finding, Severity
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, duration
from kaldi_doctor.forecasting.adjustments import better_alignment_factor
from kaldi_doctor.forecasting.replay.egs_dir import Fate
from kaldi_doctor.forecasting.replay.run import ReplayedRun
from kaldi_doctor.forecasting.replay.speech_use import SpeechUse
from kaldi_doctor.forecasting.speech_wording import loss_shares, speech_amounts
from kaldi_doctor.forecasting.train_options import ChainOptions
from kaldi_doctor.forecasting.trainer import RunContext
from kaldi_doctor.tables.arrays import Ints

_USUAL_SHARE_SKIPPED = 0.01
_ORDER = (Fate.NO_FEATURES, Fate.NO_LATTICE, Fate.OTHER_LENGTH, Fate.NO_IVECTOR, Fate.NOT_REACHED, Fate.TOO_SHORT)

SPEECH_WASTED = Rule(
    "speech-wasted",
    "warning",
    "Much of the speech never reaches a training minibatch",
    effect="the model is trained on less data than the directory holds, and Kaldi reports no error",
    advice="follow the advice of the forecast, or join short utterances with utils/data/combine_short_segments.sh",
)
TOO_SHORT_FOR_CHUNK = Rule(
    "too-short-for-chunk",
    "note",
    "Utterances are shorter than the narrowest chunk or, in flat-start training, have more phones than output frames",
    effect="they yield no eg",
    advice="nothing, if they are few; to list them all, add `--format json`",
)
EGS_WITHOUT_FEATURES = Rule(
    "egs-without-features",
    "warning",
    "Utterances of utt2spk have no features to make egs from, or no statistics to normalize them with",
    effect="they yield no eg",
    advice="check the directory to see why they have none",
)
LATTICE_MISSING = Rule(
    "lattice-missing",
    "warning",
    "Utterances have no lattice in their job's archive, or no alignment, targets or flat-start training graph",
    effect="they yield no eg",
    advice="align this data directory again, with a wider beam if the logs show failures",
)
LATTICE_LENGTH = Rule(
    "lattice-length",
    "warning",
    "Lattices, once subsampled, or alignments or targets are not as long as the network's output",
    effect="those utterances yield no eg: 'Supervision does not have expected length'",
    advice="make the lattices from the same segments and frame shift as these features",
)
IVECTOR_UNUSABLE = Rule(
    "ivector-unusable",
    "warning",
    "Utterances have no ivectors, or ivectors that differ from their length by over 100 frames or --length-tolerance",
    effect="they yield no eg",
    advice="run steps/online/nnet2/extract_ivectors_online.sh again, on this data directory",
)


def skipped_findings(context: RunContext) -> dict[Fate, Finding]:
    """One finding for each reason for which the egs jobs skip utterances."""
    if not (training := context.run.training):
        return {}
    reporters = {
        Fate.NO_FEATURES: _no_features,
        Fate.NO_IVECTOR: _no_ivector,
        Fate.TOO_SHORT: _too_short,
        **context.trainer.skip_findings(),
    }
    rows = {fate: np.flatnonzero(training.egs.fates == fate) for fate in _ORDER}
    return {fate: reporters[fate](context, rows[fate]) for fate in _ORDER if len(rows[fate])}


def amount_skipped(run: ReplayedRun, rows: Ints) -> str:
    """For example "12 of 900 training utterances (48.0 s)"."""
    training_utts = counted(int(np.count_nonzero(~run.held.is_valid)), "training utterance")
    return f"{len(rows):,} of {training_utts} ({duration(float(run.corpus.seconds[rows].sum()))})"


def _no_features(context: RunContext, rows: Ints) -> Finding:
    inputs = context.inputs
    return EGS_WITHOUT_FEATURES.finding(
        f"has no {'entry' if inputs.lacking else 'features'} for {counted(len(rows), 'training utterance')}",
        file=inputs.lacking or inputs.directory / "feats.scp",
        ids=inputs.utts.take(rows),
        hint=Hint(EGS_WITHOUT_FEATURES.advice, ["kaldi-doctor", "check", inputs.directory]),
    )


def missing_supervision(context: RunContext, rows: Ints, kind: str, folder: Path | None, hint: str = "") -> Finding:
    """`kind` is what the utterances lack, such as "lattice", and `folder` is where it should be."""
    _, inputs, run = context
    assert run.corpus.lattice_job is not None
    message = f"has no {kind} for {amount_skipped(run, rows)}"
    if run.behaviour.jobs_from_lattices and (elsewhere := np.count_nonzero(run.corpus.lattice_job[rows])):
        message += f"; {elsewhere:,} of them are in another job's archive, as the lattices were made from other data"
    severity: Severity = "note" if len(rows) < _USUAL_SHARE_SKIPPED * len(run.corpus) else "warning"
    return LATTICE_MISSING.finding(message, file=folder, ids=inputs.utts.take(rows), severity=severity, hint=hint)


def _lattice_of_other_length(context: RunContext, rows: Ints) -> Finding:
    trainer, inputs, run = context
    assert run.corpus.lattice_frames is not None
    options, row = run.options, rows[0]
    message = (
        f"the lattice does not fit the features for {amount_skipped(run, rows)}: {inputs.utts[row]} has "
        f"{run.corpus.frames[row]:,} frames at subsampling {options.subsampling}, and a lattice of "
        f"{run.corpus.lattice_frames[row]:,} at alignment subsampling {options.alignment_subsampling}"
    )
    factor = better_alignment_factor(run)
    hint = f"add `{trainer.flag('alignment_subsampling')} {factor}` to the trainer's command line" if factor else None
    return LATTICE_LENGTH.finding(message, file=options.lat_dir, ids=inputs.utts.take(rows), hint=hint)


def supervision_of_other_length(context: RunContext, rows: Ints, kind: str, path: Path | None, hint: str) -> Finding:
    _, inputs, run = context
    assert run.corpus.lattice_frames is not None
    row, subsampling = rows[0], run.options.subsampling
    message = (
        f"does not fit the features for {amount_skipped(run, rows)}: {inputs.utts[row]} has "
        f"{run.corpus.frames[row]:,} frames{f' at subsampling {subsampling}' if subsampling > 1 else ''}, "
        f"and {run.corpus.lattice_frames[row]:,} in its {kind}"
    )
    return LATTICE_LENGTH.finding(message, file=path, ids=inputs.utts.take(rows), hint=hint)


def _no_ivector(context: RunContext, rows: Ints) -> Finding:
    trainer, inputs, run = context
    assert run.options.ivector_dir and run.corpus.ivector_misfit is not None
    is_near = (run.corpus.ivector_misfit[rows] <= ChainOptions.ivector_tolerance).any()
    return IVECTOR_UNUSABLE.finding(
        f"has no ivectors, or ivectors of another length, for {amount_skipped(run, rows)}",
        file=run.options.ivector_dir / "ivector_online.scp",
        ids=inputs.utts.take(rows),
        hint=f"raise {trainer.flag('ivector_tolerance')}, which applies to the ivectors" if is_near else None,
    )


def _too_short(context: RunContext, rows: Ints) -> Finding:
    trainer, inputs, run = context
    assert run.training
    short = run.training.egs.too_short
    message = f"too short for {trainer.too_short_for(run)}: {len(short):,} of {counted(len(run.corpus), 'utterance')}"
    if held_out := len(short) - len(rows):
        message += f", {held_out:,} of them held out"
    return TOO_SHORT_FOR_CHUNK.finding(message, file=inputs.directory, ids=inputs.utts.take(short))


def waste_finding(context: RunContext, speech: SpeechUse) -> Finding:
    amounts = speech_amounts(speech)
    return SPEECH_WASTED.finding(
        f"{amounts['lost']} of {amounts['total']} ({1 - speech.kept:.0%}) is not trained on: {loss_shares(speech)}",
        file=context.inputs.directory,
        hint=_hint_for_largest_loss(context, speech),
    )


def _hint_for_largest_loss(context: RunContext, speech: SpeechUse) -> Hint:
    largest = max(speech.held_out, speech.skipped, speech.too_short + speech.gaps, speech.discarded)
    if speech.not_drawn > largest:
        return Hint(f"draw more chunks from each speaker with a higher {context.trainer.flag('num_repeats')}")
    if largest == speech.skipped:
        return Hint("mend the features, lattices or ivectors that the other findings name")
    if largest == speech.discarded:
        return context.trainer.hint_for_discards(context)
    if largest == speech.held_out:
        return Hint(f"add data, or hold out less by giving a lower {context.trainer.flag('num_utts_subset')}")
    return context.trainer.hint_for_short_utterances(context)


def _no_lattice(context: RunContext, rows: Ints) -> Finding:
    return missing_supervision(context, rows, "lattice", context.run.options.lat_dir)


LATTICE_FINDINGS = {Fate.NO_LATTICE: _no_lattice, Fate.OTHER_LENGTH: _lattice_of_other_length}
