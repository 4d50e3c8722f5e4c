"""Where get_egs.sh stops, and what it leaves out."""

from kaldi_doctor.logs.signature import MessageRole, Signature
from kaldi_doctor.logs.template import Fields

_SPLIT = ["Split {total:n} utts, with total length"]
FORECAST = "`kaldi-doctor egs {dir}` with the trainer's options"


def _length_ratio(fields: Fields) -> Fields:
    wanted, found = float(fields.get("wanted", 0)), float(fields.get("found", 0))
    return {"ratio": f"{found / wanted:.1f}"} if wanted else {}


def _other_frame_rate(fields: Fields) -> bool:
    return not 0.55 < float(_length_ratio(fields).get("ratio", 1)) < 1.8


_LENGTHS = [
    "expected length for utterance {id}: expected length = ({:t} = {wanted:n}, got: {found:n}",
    "expected length for utterance {id}: expected length = {wanted:n}, got {found:n}",
]

SIGNATURES = [
    Signature(
        "too-few-utterances",
        ["Number of utterances is very small"],
        "the directory has too few utterances: get_egs.sh holds out --num-utts-subset (300 by default) for validation "
        "and as many for training diagnostics, so it needs at least 600",
        f"add data, or lower it with --egs.opts '--num-utts-subset 20'; {FORECAST} finds a value that works",
        effect="no egs are made",
        caught_by="too-few-for-subsets",
    ),
    Signature(
        "too-few-long-utterances",
        ["Number of utterances which have length at least {width} is really low"],
        "too few utterances are as long as the chunk width[, {width} frames]: get_egs.sh from before July 2018 needs "
        "twice --num-utts-subset (300) of them to hold out, and the rest are too short",
        "use a smaller --egs.chunk-width, combine short segments with utils/data/combine_short_segments.sh, or lower "
        f"--num-utts-subset in --egs.opts; {FORECAST} and --kaldi-date tests the change",
        effect="no egs are made",
        caught_by="too-few-for-subsets",
    ),
    Signature(
        "shorter-than-chunk",
        ["Not producing egs for utterance {id} because it is too short: {frames:n} frames"],
        "utterances are too short for the smallest chunk width[ in {widths}] and give no egs[, such as {id} with "
        "{frames} frames]",
        "add a smaller width to --egs.chunk-width or its like in other trainers, or combine short segments with "
        f"utils/data/combine_short_segments.sh; {FORECAST} shows how much each width keeps",
        role=MessageRole.LOSS,
        caught_by="too-short-for-chunk",
        details=["--num-frames={widths}"],
        out_of=_SPLIT,
        broken_at=1.0,
    ),
    Signature(
        "lattices-missing",
        ["No pdf-level posterior for key {id}"],
        "utterances have no lattice or alignment[, such as {id}]: aligning them failed, the lattices are from "
        "different data or another split than the features, or their archive is not in sorted order",
        "compare the ids in lat.N.gz, which `lattice-copy 'ark:gunzip -c lat.N.gz |' ark,t:-` shows, with that job's "
        "feats.scp. If only their order differs, sort the lattices. Otherwise align again with "
        "steps/align_fmllr_lats.sh on the same data directory, after deleting its stale split directories",
        role=MessageRole.LOSS,
        caught_by=("lattice-missing", "read-out-of-order"),
        out_of=_SPLIT,
        uncounted=True,
    ),
    Signature(
        "supervision-frame-rate",
        _LENGTHS,
        "the lattices are at another frame rate than the subsampling options say[: {id} has {found} frames of "
        "supervision where {wanted} are expected, {ratio} times as many]",
        "set --chain.alignment-subsampling-factor to the frame-subsampling-factor (3) for GMM lattices, and to 1 for "
        "lattices from a chain model",
        effect="no egs are made from them",
        when=_other_frame_rate,
        derive=_length_ratio,
        hides=["supervision-length"],
        caught_by="lattice-length",
    ),
    Signature(
        "supervision-length",
        _LENGTHS,
        "the lattices or alignments do not match the features in length[: {id} has {found} frames of supervision where "
        "{wanted} are expected]; they are stale, or were made with other segments, frame shift or --snip-edges",
        "align again with features made from the same audio and segments, with the same framing",
        role=MessageRole.LOSS,
        out_of=_SPLIT,
        uncounted=True,
        broken_at=0.05,
        caught_by="lattice-length",
    ),
    Signature(
        "supervision-empty",
        ["Failed creating supervision for utterance {id}", "Error creating proto-supervision for utterance {id}"],
        "some utterances[, such as {id},] have too many phones for their subsampled frames, so they get no supervision",
        "check their transcripts, or raise --chain.left-tolerance and --chain.right-tolerance",
        role=MessageRole.LOSS,
        caught_by="too-many-words",
        out_of=["supervision information for {done:n} utterances, errors on {lost:n}"],
    ),
    Signature(
        "length-not-allowed",
        ["Too much length difference for utterance {id}"],
        "an utterance[, {id},] has none of the lengths that end-to-end training allows",
        "prepare the data with utils/data/perturb_speed_to_allowed_lengths.py, and extract its features again",
        caught_by="length-not-allowed",
    ),
    Signature(
        "archive-without-egs",
        ["Shuffled order of 0 neural-network training examples", "Processed 0 egs of avg. size"],
        "an egs archive is empty: there are too few egs for the number of archives, because --trainer.frames-per-iter "
        "is small or most utterances are shorter than a chunk",
        f"raise --trainer.frames-per-iter, or add a smaller --egs.chunk-width; {FORECAST} counts the egs per archive",
        role=MessageRole.SYMPTOM,
        downstream=True,
        caught_by="archive-without-egs",
        harmless_in_success=True,
    ),
    Signature(
        "subset-without-egs",
        ["Error detected while creating train/valid egs", "No examples in file {path}"],
        "the validation or training subset gave no egs[ for {path}], most often because its utterances are all shorter "
        "than the chunk width or have no lattices",
        f"run `kaldi-doctor explain` on egs/log/create_valid_subset.log and create_train_subset.log, or {FORECAST}",
        role=MessageRole.KNOCK_ON,
        caught_by="job-without-egs",
        advises_other_logs=True,
    ),
]
