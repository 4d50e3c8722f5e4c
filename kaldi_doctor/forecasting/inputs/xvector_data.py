"""What sid/nnet3/xvector/get_egs.sh needs of the data directory, and the lengths once the silence is removed."""

from dataclasses import replace

import numpy as np

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.hints import Hint
from kaldi_doctor.core.wording import counted, quoted
from kaldi_doctor.forecasting.inputs.data_needs import DATA_UNFIT, require_tidy
from kaldi_doctor.forecasting.inputs.run_inputs import RunInputs
from kaldi_doctor.forecasting.replay.corpus import Corpus
from kaldi_doctor.lengths.measure import Measurements
from kaldi_doctor.media.reader import MediaReader
from kaldi_doctor.tables.arrays import picked


def read_voiced_lengths(inputs: RunInputs, measured: Measurements) -> None:
    """select-voiced-frames drops an utterance without decisions, with too many or few of them, or without speech."""
    data, corpus = measured.data, inputs.corpus
    if measured.settings.speed_perturb:
        raise DoctorError("--lengths-from-vad does not go with --speed-perturb: the copies have no vad.scp yet")
    if (table := data.get("vad.scp")) is None:
        raise DoctorError(f"{data.path}: has no vad.scp for --lengths-from-vad; steps/compute_vad_decision.sh makes it")
    vad = MediaReader(replace(measured.settings, level="full"), data.path).read_matrices(table, "vector")
    if len(bad := np.flatnonzero(~vad.known)):
        raise DoctorError(f"{table.path}:{table.line(bad[0])}: {quoted(table.values[bad[0]])} cannot be read")
    rows = table.keys.find(inputs.utts)
    voiced = np.nan_to_num(picked(vad.total, rows, 0)).clip(0, corpus.frames.clip(0)).astype(np.int64)
    kept = (voiced > 0) & ((picked(vad.rows, rows, -1) == corpus.frames) | (not measured.lengths_for_kaldi.exact))
    if not kept.any():
        raise DoctorError(f"{table.path}: marks no speech in any utterance, or does not fit the features")
    seconds = voiced[kept] * corpus.frame_shift
    inputs.corpus = Corpus(voiced[kept], seconds, corpus.frame_shift, corpus.speaker_of[kept], seconds)
    inputs.utts, inputs.length_source, inputs.is_made_later = inputs.utts.take(kept), "vad.scp", True
    dropped = f", which drops {counted(int(np.count_nonzero(~kept)), 'utterance')}" if not kept.all() else ""
    inputs.assume(f"only the voiced frames are kept{dropped}; the amounts of speech leave out the silence")
    inputs.require("the silence is removed from the features")


def require_tables(inputs: RunInputs, measured: Measurements) -> None:
    """The script takes the utterances from utt2spk, their lengths from utt2num_frames and the labels from spk2utt."""
    data = measured.data
    if inputs.is_made_later or "feats.scp" not in data.names:
        return
    fix = Hint("make the tables agree", ["kaldi-doctor", "fix", data.path])
    if not data.alignment("feats.scp").exact:
        finding = DATA_UNFIT.finding(
            "does not list just the utterances of utt2spk", file=data.path / "feats.scp", hint=fix
        )
        inputs.about_data.append(finding)
        inputs.require("feats.scp lists the utterances of utt2spk", doubt="everything")
    if (speakers := data.get("spk2utt")) is None:
        inputs.require("spk2utt exists")
    elif not data.alignment("spk2utt").exact:
        inputs.require("spk2utt lists just the speakers of utt2spk")
    if (table := data.get("utt2num_frames")) is None:
        hint = Hint("write it", ["utils/data/get_utt2num_frames.sh", data.path])
        finding = DATA_UNFIT.finding("has no utt2num_frames", file=data.path, effect="get_egs.sh stops", hint=hint)
        inputs.require("utt2num_frames exists", finding)
    elif not data.alignment(table.name).exact or (table.values.numbers() != inputs.corpus.frames).any():
        hint = Hint("write it again", ["kaldi-doctor", "frames", data.path, "--write"])
        finding = DATA_UNFIT.finding("does not give just the lengths of the features", file=table.path, hint=hint)
        inputs.require("utt2num_frames agrees with the features", finding, "everything")
    for each in filter(None, (speakers, table)):
        require_tidy(inputs, each)
