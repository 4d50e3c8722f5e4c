"""What the egs script needs of the data directory, besides the lengths."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.rules import Rule
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.forecasting.inputs.run_inputs import RunInputs, TableOrder
from kaldi_doctor.forecasting.program_options import needs_cmvn_stats
from kaldi_doctor.forecasting.replay.behaviour import ScriptBehaviour
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.media.faults import Fault
from kaldi_doctor.media.readings import MatrixReadings
from kaldi_doctor.tables.arrays import Ints, picked
from kaldi_doctor.tables.table import Table

_ALSO_SPLIT = ("text", "wav.scp", "segments", "utt2num_frames", "vad.scp", "utt2lang", "spk2gender", "spk2warp")

CMVN_NOT_MADE = Rule(
    "cmvn-not-made",
    "warning",
    "The directory has feats.scp but no cmvn.scp",
    effect="the egs script stops at once, unless --feat.cmvn-opts turns the normalization off",
    advice="compute the statistics with steps/compute_cmvn_stats.sh",
)
CMVN_UNUSABLE = Rule(
    "cmvn-unusable",
    "warning",
    "Entries of cmvn.scp cannot be read, or are of features of another dimension",
    effect="apply-cmvn dies at the first of them, which stops the egs script or loses the rest of a job",
    advice=CMVN_NOT_MADE.advice,
)
FEATURES_NOT_AT_HAND = Rule(
    "features-not-at-hand",
    "warning",
    "Entries of feats.scp cannot be read from here",
    effect="a run from here stops at the first of them, or loses the rest of its job",
    advice="nothing, if this is a copy without the archives; otherwise check the directory to see what is wrong",
)
DATA_UNFIT = Rule(
    "data-unfit-for-egs",
    "warning",
    "The data directory is unsorted, repeats ids, mixes feature dimensions, or has a stale table or split",
    effect="jobs lose utterances or stop, so the counts are estimates",
    advice="check the directory to see what is wrong",
)


def check_data(measured: Measurements, inputs: RunInputs, behaviour: ScriptBehaviour) -> None:
    data = measured.data
    if measured.settings.speed_perturb or not (table := data.get("feats.scp")):
        inputs.require("the features are extracted")
        return
    if "utt2spk" not in data.names:
        inputs.require("utt2spk exists")
    _check_features(measured, inputs, table)
    # The other tables that are split are large and change no count, so they are read only once --dir is given.
    names = ("feats.scp", "utt2spk", "utt2uniq", "utt2dur", *(_ALSO_SPLIT if inputs.options.exp_dir else ()))
    for each in filter(None, map(data.get, names)):
        require_tidy(inputs, each)
    if inputs.corpus.stored_egs:
        return
    for each in filter(None, (table, data.get("utt2spk"))):
        # The directory's ids are sorted, so a table that lists just them needs no further look.
        if not data.alignment(each.name).exact and (steps := each.keys.steps()).min(initial=1) < 1:
            hint = Hint("sort it, and make the lattices again if that changes the split", _doctor("fix", data.path))
            finding = each.finding(DATA_UNFIT, np.flatnonzero(steps < 1) + 1, "is unsorted or repeats ids", hint=hint)
            inputs.about_data.append(finding)
            inputs.require(f"{each.name} is sorted and repeats no id", doubt="everything")
            if each is table:
                rows = inputs.utts.find(table.keys)
                inputs.unsorted.append(TableOrder(table.path, rows[rows >= 0], leads=True))
    if not behaviour.splits_data:
        return
    if (groups := data.get("utt2uniq")) is not None and not data.alignment("utt2uniq").exact:
        hint = Hint(DATA_UNFIT.advice, _doctor("check", data.path))
        inputs.about_data.append(
            DATA_UNFIT.finding("does not list just the utterances of utt2spk", file=groups.path, hint=hint)
        )
        inputs.require("utt2uniq lists the utterances of utt2spk", doubt="everything")
    _check_split(inputs, table.path, behaviour.jobs)
    has_durations = {"utt2dur", "segments"} & set(data.names) or {"frame_shift", "utt2num_frames"} <= set(data.names)
    if not has_durations and "wav.scp" in data.names:
        inputs.require("utils/data/get_utt2dur.sh can read the audio")
    if needs_cmvn_stats(inputs.options):
        _check_cmvn(measured, inputs)


def require_tidy(inputs: RunInputs, table: Table) -> None:
    if len(table.layout.blank_lines):
        inputs.require(f"{table.path} has no blank line")
    if len(table.layout.marks) and table.name != "text":
        inputs.require(f"{table.path} has no BOM, which Kaldi takes for a part of an id", doubt="everything")


def check_looked_up(inputs: RunInputs, table: Table) -> None:
    """For an scp table in which a program looks ids up. It may be unsorted, but the program refuses a repeated id."""
    require_tidy(inputs, table)
    if len(repeats := np.flatnonzero(table.keys.first_rows() != np.arange(len(table)))):
        message = f"repeats the id {quoted(table.keys[repeats[0]])}"
        finding = table.finding(DATA_UNFIT, repeats, message, hint="keep one line for each id")
        inputs.stop("get_egs", replace(finding, severity="error", effect="the egs script stops"))


def _doctor(command: str, directory: Path) -> list[str | Path]:
    return ["kaldi-doctor", command, directory]


def _unreadable(readings: MatrixReadings) -> Ints:
    return np.flatnonzero(~readings.known & (readings.fault != Fault.UNCHECKED))


def _check_features(measured: Measurements, inputs: RunInputs, table: Table) -> None:
    features, check = measured.features, _doctor("check", measured.data.path)
    if features is None or not features.known.all():
        inputs.require("the features can be read")
    if features is None:
        return
    if features.having(Fault.EMPTY, Fault.NOT_FINITE).any():
        inputs.require("no features are empty or hold a NaN")
    if len(bad := _unreadable(features)):
        share = f"{len(bad):,} of {counted(len(table), 'entry', 'entries')}"
        message = f"{share} cannot be read, such as {quoted(table.values[bad[0]])}"
        hint = Hint(FEATURES_NOT_AT_HAND.advice, check)
        inputs.about_data.append(table.finding(FEATURES_NOT_AT_HAND, bad, message, hint=hint))
    elif len(odd := np.flatnonzero(features.known & (features.columns != inputs.feat_dim))):
        message = f"holds features of dimension {features.columns[odd[0]]} among those of {inputs.feat_dim}"
        inputs.about_data.append(table.finding(DATA_UNFIT, odd, message, hint=Hint(DATA_UNFIT.advice, check)))
        inputs.require("all features have one dimension", doubt="everything")


def _check_split(inputs: RunInputs, feats: Path, jobs: int) -> None:
    """utils/split_data.sh keeps a split whose first part is no older than the tables, whatever it holds."""
    split = feats.with_name(f"split{jobs}{'utt' if inputs.options.per_utt else ''}")
    tables = [path for name in ("feats.scp", "utt2spk", "cmvn.scp") if (path := feats.with_name(name)).is_file()]
    copies = [split / "1" / path.name for path in tables]
    if not all(copy.is_file() and copy.stat().st_mtime >= path.stat().st_mtime for copy, path in zip(copies, tables)):
        return
    parts = [split / str(job) / feats.name for job in range(1, jobs + 1)]
    if sum(part.stat().st_size for part in parts if part.is_file()) != feats.stat().st_size:
        hint = Hint("remove it, so that it is made again", ["rm", "-r", split])
        finding = DATA_UNFIT.finding("differs from feats.scp, but is new enough to be kept", file=split, hint=hint)
        inputs.require(f"{split} is removed", finding, "everything")


def _check_cmvn(measured: Measurements, inputs: RunInputs) -> None:
    data = measured.data
    hint = Hint("compute the statistics", ["steps/compute_cmvn_stats.sh", data.path])
    if (table := data.get("cmvn.scp")) is None:
        inputs.require("cmvn.scp exists")
        inputs.about_data.append(CMVN_NOT_MADE.finding("has no cmvn.scp", file=data.path, hint=hint))
        return
    rows = data.rows("cmvn.scp")
    if not inputs.options.online_cmvn:
        check_looked_up(inputs, table)
    if not inputs.options.online_cmvn and (rows < 0).any():
        # apply-cmvn passes on nothing of a speaker without statistics.
        frames = np.where(picked(rows, data.speaker_of, -1) < 0, -1, inputs.corpus.frames)
        inputs.corpus = replace(inputs.corpus, frames=frames)
        inputs.lacking = table.path
    stats = measured.matrices("cmvn.scp")
    if stats is None or not stats.known.all():
        inputs.require("the statistics in cmvn.scp can be read")
    if stats is None or not inputs.feat_dim:
        return
    if len(bad := _unreadable(stats)):
        message = f"{counted(len(bad), 'entry', 'entries')} cannot be read, such as {quoted(table.values[bad[0]])}"
        inputs.about_data.append(table.finding(CMVN_UNUSABLE, bad, message, hint=hint))
    elif len(odd := np.flatnonzero(stats.known & (stats.columns != inputs.feat_dim + 1))):
        message = f"holds statistics of dimension {stats.columns[odd[0]] - 1}, but the features have {inputs.feat_dim}"
        finding = table.finding(CMVN_UNUSABLE, odd, message, hint=hint)
        if len(odd) == len(table):
            inputs.stop("get_egs", replace(finding, severity="error"))
        else:
            inputs.require("cmvn.scp fits the features", finding, "everything")
