"""From a measured directory and options to all that the replay needs."""

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted
from kaldi_doctor.forecasting.behaviour import behaviour_of
from kaldi_doctor.forecasting.corpus import Corpus
from kaldi_doctor.forecasting.network import check_inputs, read_context, read_ivectors
from kaldi_doctor.forecasting.obstacles import EGS_STAGE
from kaldi_doctor.forecasting.options import EGS_NOT_MODELLED, EGS_OVERRIDDEN, ChainOptions
from kaldi_doctor.forecasting.setting import Setting
from kaldi_doctor.forecasting.surroundings import read_jobs, read_supervision
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.tables.arrays import Flags

_NOT_IN_E2E = """
    acwt alignment-subsampling-factor constrained deriv-weights-scp frames-overlap-per-eg frames-per-eg
    generate-egs-scp lattice-lm-scale lattice-prune-beam left-tolerance max-jobs-run right-tolerance
"""

OPTION_NOT_MODELLED = Rule(
    "option-not-modelled",
    "warning",
    "A chain option may change the counts in a way that the forecast does not replay",
    effect="the counts are estimates",
    advice="give the options with which the egs are made, spelled out on the command line",
)
OPTION_WITHOUT_EFFECT = Rule(
    "option-without-effect",
    "warning",
    "The trainer script overrides an option, or does not use it",
    effect="it changes nothing, in the real run or here",
    advice="use the trainer's own option for this, if it has one",
)


def gather(measured: Measurements, options: ChainOptions) -> Setting:
    _refuse_foreign_options(options)
    setting = _data(measured, options)
    read_jobs(setting)
    read_context(setting)
    read_supervision(setting, everything=measured.settings.level == "full")
    read_ivectors(setting, headers=measured.settings.level != "tables")
    check_inputs(setting)
    _review_options(setting)
    return setting


def _refuse_foreign_options(options: ChainOptions) -> None:
    """The two egs scripts each lack some options of the other, and stop when given one."""
    if options.script == "e2e":
        script, foreign = "get_egs_e2e.sh", _NOT_IN_E2E.split()
    else:
        script, foreign = "get_egs.sh", ["normalize-egs", *["nj"] * behaviour_of(options).jobs_from_lattices]
    for name, _ in options.egs_opts:
        if name in foreign:
            why = "; it takes the lattices' job count" * (name == "nj")
            raise DoctorError(f"--egs.opts: {script} has no option --{name}{why}")


def _data(measured: Measurements, options: ChainOptions) -> Setting:
    data = measured.data
    for name in ("utt2spk", "utt2uniq", "feats.scp" if "feats.scp" in data.names else "segments"):
        data.get_readable(name)
    if not len(data.utterances):
        raise DoctorError(f"{data.path}: has no utterances; a data directory lists them in utt2spk")
    lengths = measured.lengths
    known = lengths.frames >= 0
    if not known.any():
        causes = [f"{finding.message} ({finding.hint})" for finding in lengths.findings if finding.severity == "error"]
        raise DoctorError(f"{data.path}: cannot forecast without lengths: {'; '.join(causes)}")
    extracted = "feats.scp" in data.names and not measured.settings.speed_perturb
    frames = np.where(data.rows("feats.scp") >= 0, lengths.frames, -1) if extracted else lengths.frames
    if frames.max() < 0:
        raise DoctorError(f"{data.path / 'feats.scp'}: has none of the directory's utterances")
    # Once features exist, Kaldi takes utt2spk as it stands. Before that, fix_data_dir.sh is still to come.
    rows: slice | Flags = slice(None) if extracted or known.all() else known
    groups = None if lengths.uniq is None else lengths.uniq.take(rows).first_rows()
    corpus = Corpus(
        frames[rows].astype(np.int64),
        np.nan_to_num(lengths.durations[rows]),
        lengths.frame_shift,
        lengths.speaker_of[rows],
        groups,
    )
    setting = Setting(data.path, lengths.utts.take(rows), corpus, options, lengths.feat_dim)
    if not known.all():
        unknown = counted(int(np.count_nonzero(~known)), "utterance")
        setting.assume(f"{unknown} of unknown length will yield nothing", "everything")
    if not lengths.exact:
        setting.assume(f"lengths from {lengths.source}, which may be a frame or two off", "everything")
    if data.roster.source not in ("utt2spk", "spk2utt"):
        setting.assume("each utterance is its own speaker, as there is no utt2spk", "jobs")
    return setting


def _review_options(setting: Setting) -> None:
    options = setting.options
    given = [name for name, _ in options.egs_opts]
    unmodelled = [f"--egs.opts --{name} names a file that is not read" for name in given if name in EGS_NOT_MODELLED]
    if options.egs_dir:
        unmodelled.append(f"--egs.dir reuses the egs in {options.egs_dir}; this forecast is for new ones")
    for message in unmodelled:
        setting.findings.append(OPTION_NOT_MODELLED.finding(message))
        setting.doubts.add("everything")
    unused = [f"the trainer overrides --{name} in --egs.opts" for name in given if name in EGS_OVERRIDDEN]
    default_widths = options.chunk_widths == ChainOptions.chunk_widths
    if options.script == "e2e" and not default_widths:
        unused.append("train_e2e.py takes whole utterances, whatever --egs.chunk-width says")
    if options.script == "e2e" and not options.final_combination:
        unused.append("train_e2e.py combines whatever --trainer.optimization.do-final-combination says")
    setting.findings += map(OPTION_WITHOUT_EFFECT.finding, unused)
    if options.script == "chain" and default_widths:
        setting.assume("train.py's default chunk width, 20; give the recipe's --egs.chunk-width")
    if not options.egs_dir and (options.stage > EGS_STAGE or options.egs_stage > 0):
        setting.assume("the stages that are skipped have run with these options")
