"""Gathering all that the replay needs, from a measured data directory and the directories that the options name."""

from dataclasses import replace

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import counted
from kaldi_doctor.forecasting.inputs.data_needs import check_data
from kaldi_doctor.forecasting.inputs.earlier_steps import read_earlier_steps
from kaldi_doctor.forecasting.inputs.ivectors import read_ivectors
from kaldi_doctor.forecasting.inputs.job_counts import read_job_counts
from kaldi_doctor.forecasting.inputs.required_files import require_plain_paths
from kaldi_doctor.forecasting.inputs.run_inputs import RunInputs
from kaldi_doctor.forecasting.option_review import review_options
from kaldi_doctor.forecasting.replay.corpus import Corpus
from kaldi_doctor.forecasting.train_options import ChainOptions
from kaldi_doctor.forecasting.trainer import Trainer
from kaldi_doctor.lengths.durations import seconds_of_frames
from kaldi_doctor.lengths.frame_shifts import fits
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.media.reader import MediaReader
from kaldi_doctor.tables.arrays import Flags, Floats

_LONGEST_SECONDS = 1e12


def gather_inputs(measured: Measurements, options: ChainOptions, trainer: Trainer, *, open_audio: bool) -> RunInputs:
    """`open_audio` says whether audio may be opened just to learn the utterances' true durations."""
    from_lattices = trainer.behaviour(options).jobs_from_lattices
    if from_lattices and "nj" in dict(options.egs_opts):
        raise DoctorError(f"--egs.opts: {trainer.egs_script} has no option --nj; it takes the lattices' job count")
    inputs, everything = _data(measured, options, open_audio), measured.settings.level == "full"
    trainer.read_lengths(inputs, measured)
    reader = _header_reader(measured)
    if not options.makes_egs:
        from kaldi_doctor.forecasting.inputs.reused_egs import check_reused_egs, read_reused_egs

        read_reused_egs(inputs, everything=everything)
    read_job_counts(inputs, from_lattices=from_lattices)
    check_data(measured, inputs, trainer.behaviour(inputs.options))
    trainer.require_inputs(inputs)
    trainer.read_context(inputs)
    trainer.read_supervision(inputs, reader, everything=everything)
    read_ivectors(inputs, reader, trainer.flag("ivector_dir"))
    trainer.read_network(inputs)
    if not options.makes_egs:
        check_reused_egs(inputs, trainer.expected_frames_per_eg(options))
    read_earlier_steps(inputs)
    require_plain_paths(inputs)
    review_options(inputs, trainer)
    return inputs


def _header_reader(measured: Measurements) -> MediaReader | None:
    """The counts depend only on the size of a matrix, so its values are not read even at level full."""
    if measured.settings.level == "full":
        return MediaReader(replace(measured.settings, level="headers"), measured.data.path)
    return measured.reader if measured.settings.level == "headers" else None


def _durations_without_audio(measured: Measurements) -> Floats:
    """Those that the replay has read anyway. Where the features show one to be stale, the frames give the duration."""
    lengths = measured.lengths_for_kaldi
    if measured.settings.speed_perturb or "features" not in measured.counts.sources:
        return lengths.durations
    is_stale = measured.counts.sources["features"] & ~fits(lengths.frames, lengths.durations, lengths.frame_shift)
    if not is_stale.any():
        return lengths.durations
    return np.where(is_stale, seconds_of_frames(lengths.frames, lengths.frame_shift), lengths.durations)


def _summable(durations: Floats) -> Floats:
    """Unknown durations become 0 and absurd ones are capped, so that their sum is finite."""
    return np.minimum(np.fmax(durations, 0), _LONGEST_SECONDS)


def _data(measured: Measurements, options: ChainOptions, open_audio: bool) -> RunInputs:
    data = measured.data
    for name in ("utt2spk", "utt2uniq", "feats.scp" if "feats.scp" in data.names else "segments"):
        data.get_readable(name)
    if not len(data.utterances):
        raise DoctorError(f"{data.path}: has no utterances; a data directory lists them in utt2spk")
    lengths = measured.lengths_for_kaldi
    known = lengths.frames >= 0
    if not known.any():
        causes = [f"{finding.message} ({finding.hint})" for finding in lengths.findings if finding.severity == "error"]
        raise DoctorError(f"{data.path}: cannot forecast without lengths: {'; '.join(causes)}")
    extracted = "feats.scp" in data.names and not measured.settings.speed_perturb
    frames = np.where(data.rows("feats.scp") >= 0, lengths.frames, -1) if extracted else lengths.frames
    if frames.max() < 0:
        raise DoctorError(f"{data.path / 'feats.scp'}: has none of the directory's utterances")
    # Once features exist, Kaldi uses every utterance of utt2spk. Before that, the recipe is still going to run
    # fix_data_dir.sh, which drops the utterances that got no features.
    rows: slice | Flags = slice(None) if extracted or known.all() else known
    groups = None if lengths.uniq is None else lengths.uniq.take(rows).first_rows()
    true_durations = measured.lengths.durations if open_audio else _durations_without_audio(measured)
    durations = _summable(lengths.durations)
    seconds = durations if true_durations is lengths.durations else _summable(true_durations)
    corpus = Corpus(
        frames[rows].astype(np.int64),
        durations[rows],
        lengths.frame_shift,
        lengths.speaker_of[rows],
        seconds=seconds[rows],
        seconds_left_out=0.0 if extracted else float(seconds[~known].sum()),
        group_of=groups,
    )
    inputs = RunInputs(
        data.path, lengths.utts.take(rows), lengths.speakers, corpus, options, lengths.source, lengths.feat_dim
    )
    inputs.is_made_later = bool(measured.settings.speed_perturb)
    if not known.all():
        unknown = counted(int(np.count_nonzero(~known)), "utterance")
        inputs.assume(f"{unknown} of unknown length will yield nothing", "everything")
    if not lengths.exact:
        inputs.assume(f"lengths from {lengths.source}, which may be a frame or two off", "everything")
    if data.roster.source not in ("utt2spk", "spk2utt"):
        inputs.assume("each utterance is its own speaker, as there is no utt2spk", "jobs")
    return inputs
