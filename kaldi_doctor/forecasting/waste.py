"""The speech that a run loses without stopping."""

import numpy as np

from kaldi_doctor.core.findings import Finding, Severity
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import command, counted, duration
from kaldi_doctor.forecasting.advice import losses
from kaldi_doctor.forecasting.egs import Fate
from kaldi_doctor.forecasting.failures import lengths_not_allowed, preparation_for_e2e
from kaldi_doctor.forecasting.remedies import better_alignment_factor
from kaldi_doctor.forecasting.replay import Run, Speech
from kaldi_doctor.forecasting.setting import Setting
from kaldi_doctor.tables.arrays import Ints

_USUAL_SHARE_SKIPPED = 0.01

SPEECH_WASTED = Rule(
    "speech-wasted",
    "warning",
    "Much of the speech never reaches a training minibatch",
    effect="the model learns from less data than it seems to, and Kaldi does not stop for that",
    advice="follow the advice of the forecast, or join short utterances with utils/data/combine_short_segments.sh",
)
TOO_SHORT_FOR_CHUNK = Rule(
    "too-short-for-chunk",
    "note",
    "Utterances are shorter than the narrowest chunk of this run, or in flat-start training than their phones",
    effect="they yield no eg",
    advice="nothing, if they are few; `kaldi-doctor egs --out-dir DIR` lists them",
)
EGS_WITHOUT_FEATURES = Rule(
    "egs-without-features",
    "warning",
    "Utterances of utt2spk have no features to make egs from",
    effect="they yield no eg",
    advice="kaldi-doctor check DIR",
)
LATTICE_MISSING = Rule(
    "lattice-missing",
    "warning",
    "Utterances have no lattice in their job's archive, or no flat-start training graph",
    effect="they yield no eg",
    advice="align this very data directory again, with a wider beam if the logs show failures",
)
LATTICE_LENGTH = Rule(
    "lattice-length",
    "warning",
    "Lattices, once subsampled, are not as long as the network's output",
    effect="those utterances yield no eg: 'Supervision does not have expected length'",
    advice="make the lattices from the same segments and frame shift as these features",
)
IVECTOR_UNUSABLE = Rule(
    "ivector-unusable",
    "warning",
    "Utterances have no ivectors, or ivectors that differ from their length by over 100 frames",
    effect="they yield no eg",
    advice="run steps/online/nnet2/extract_ivectors_online.sh on this very data directory",
)


def skipped_findings(run: Run, setting: Setting) -> dict[Fate, Finding]:
    """One finding for each cause for which the training jobs pass over utterances."""
    if not run.training:
        return {}
    describers = {
        Fate.NO_FEATURES: _no_features,
        Fate.NO_LATTICE: _no_lattice,
        Fate.OTHER_LENGTH: _other_length,
        Fate.NO_IVECTOR: _no_ivector,
        Fate.NOT_REACHED: _not_reached,
        Fate.TOO_SHORT: _too_short,
    }
    rows = {fate: np.flatnonzero(run.training.egs.fates == fate) for fate in describers}
    return {fate: describe(run, setting, rows[fate]) for fate, describe in describers.items() if len(rows[fate])}


def _amount(run: Run, rows: Ints) -> str:
    seconds = float(run.corpus.frames[rows].sum()) * run.corpus.frame_shift
    return (
        f"{len(rows):,} of {counted(len(run.corpus) - len(run.held.valid), 'training utterance')} ({duration(seconds)})"
    )


def _no_features(run: Run, setting: Setting, rows: Ints) -> Finding:
    return EGS_WITHOUT_FEATURES.finding(
        f"has no features for {counted(len(rows), 'training utterance')}",
        file=setting.directory / "feats.scp",
        ids=setting.utts.take(rows),
        hint=command("kaldi-doctor", "check", setting.directory),
    )


def _no_lattice(run: Run, setting: Setting, rows: Ints) -> Finding:
    assert run.corpus.lattice_job is not None
    e2e = run.options.script == "e2e"
    message = f"has no {'training graph' if e2e else 'lattice'} for {_amount(run, rows)}"
    if elsewhere := np.count_nonzero(run.corpus.lattice_job[rows]):
        message += f"; {elsewhere:,} of them are in another job's archive, as the lattices were made from other data"
    severity: Severity = "note" if len(rows) < _USUAL_SHARE_SKIPPED * len(run.corpus) else "warning"
    return LATTICE_MISSING.finding(
        message,
        file=run.options.tree_dir if e2e else run.options.lat_dir,
        ids=setting.utts.take(rows),
        severity=severity,
        hint="run steps/nnet3/chain/e2e/prepare_e2e.sh on this very data directory" if e2e else None,
    )


def _other_length(run: Run, setting: Setting, rows: Ints) -> Finding:
    assert run.corpus.lattice_frames is not None
    options, row = run.options, rows[0]
    message = (
        f"the lattice does not fit the features for {_amount(run, rows)}: {setting.utts[row]} has "
        f"{run.corpus.frames[row]:,} frames at subsampling {options.subsampling}, and a lattice of "
        f"{run.corpus.lattice_frames[row]:,} at alignment subsampling {options.alignment_subsampling}"
    )
    factor = better_alignment_factor(run)
    hint = f"give --chain.alignment-subsampling-factor {factor}" if factor else None
    return LATTICE_LENGTH.finding(message, file=options.lat_dir, ids=setting.utts.take(rows), hint=hint)


def _no_ivector(run: Run, setting: Setting, rows: Ints) -> Finding:
    assert run.options.ivector_dir
    return IVECTOR_UNUSABLE.finding(
        f"has no ivectors, or ivectors of another length, for {_amount(run, rows)}",
        file=run.options.ivector_dir / "ivector_online.scp",
        ids=setting.utts.take(rows),
    )


def _not_reached(run: Run, setting: Setting, rows: Ints) -> Finding:
    effect = f"each job stops at the first such utterance, yet counts as done, which loses {_amount(run, rows)}"
    return lengths_not_allowed(run, setting, effect)


def _too_short(run: Run, setting: Setting, rows: Ints) -> Finding:
    assert run.training
    short = run.training.egs.too_short
    need = "their phones" if run.options.script == "e2e" else f"the narrowest chunk, {run.options.fewest_frames} frames"
    message = f"too short for {need}: {len(short):,} of {counted(len(run.corpus), 'utterance')}"
    if held_out := len(short) - len(rows):
        message += f", {held_out:,} of them held out"
    return TOO_SHORT_FOR_CHUNK.finding(message, file=setting.directory, ids=setting.utts.take(short))


def waste_finding(run: Run, setting: Setting, speech: Speech) -> Finding:
    lost = duration((speech.total - speech.trained) * 3600)
    message = f"{lost} of {duration(speech.total * 3600)} ({1 - speech.kept:.0%}) is not trained on: {losses(speech)}"
    return SPEECH_WASTED.finding(message, file=setting.directory, hint=_beyond_options(run, setting, speech))


def _beyond_options(run: Run, setting: Setting, speech: Speech) -> str:
    """What to do to the data about the largest loss."""
    largest = max(speech.held_out, speech.skipped, speech.too_short + speech.gaps, speech.discarded)
    if largest == speech.skipped:
        return "mend the lattices or ivectors that the other findings name"
    if largest == speech.discarded and run.options.script == "e2e":
        return f"only utterances of equal length merge, so {preparation_for_e2e(setting.directory)}"
    if largest == speech.discarded:
        return "allow smaller minibatches too, as the advice does, or make larger archives"
    if largest == speech.held_out:
        return "add data, or hold out less with --egs.opts '--num-utts-subset N'"
    seconds = f"{(max(run.options.rounded_widths) + 5) * run.corpus.frame_shift:.2f}"
    join = command("utils/data/combine_short_segments.sh", setting.directory, seconds, f"{setting.directory}_comb")
    return f"join short utterances with {join}, then align again"
