"""Feature archives, their dimensions and values, and the statistics computed from them."""

from kaldi_doctor.logs.command_templates import CommandTemplate, check_command, filter_command, fix_command
from kaldi_doctor.logs.signature import MessageRole, Signature

_EXTRACT_AGAIN = "extract the features again with steps/make_mfcc.sh and steps/compute_cmvn_stats.sh"
_RENEW_CMVN = "renew cmvn.scp, and delete the split directories in {dir}"
_COMPUTE_CMVN = CommandTemplate("steps/compute_cmvn_stats.sh {dir}", "computes the statistics again")

SIGNATURES = [
    Signature(
        "archive-missing",
        ["Failed to open file {path}", "TableReader: failed to open file {path}", "Error opening stream {path}"],
        "an scp file such as feats.scp or cmvn.scp points to an archive that does not exist[, {path}]: it was moved "
        "or deleted, or the directory was copied from another machine",
        f"correct the paths in the scp file, or {_EXTRACT_AGAIN}",
        commands=[check_command("lists the missing archives")],
        effect="the job stops, or silently loses the rest of its utterances",
        caught_by="file-missing",
        needs=["kaldi-table"],
    ),
    Signature(
        "archive-damaged",
        [
            "Failed to read matrix from stream",
            "Failed to read vector from stream",
            "compressed-matrix.cc:{:n}) Failed to read",
            "expecting CM, CM2 or CM3",
            "Invalid archive file format: expected space after key",
            "Reading Table object, failed reading binary header",
            "gz: unexpected end of file",
            "gz: not in gzip format",
            "gz: invalid compressed data",
        ],
        "an archive[, {path},] is truncated or corrupt, or the offsets in its scp file are stale: the disk filled up, "
        "a job was killed, or the archive was overwritten by a directory of the same name",
        f"check the free disk space, and {_EXTRACT_AGAIN}, or rerun the step that wrote it",
        commands=[check_command("lists the damaged entries", "--level full")],
        role=MessageRole.SYMPTOM,
        effect="the job stops, or silently loses the rest of its utterances",
        caught_by="archive-cut-short",
        details=["Failed to load object from {path}", "Object read failed, reading archive {path}"],
    ),
    Signature(
        "bad-range",
        ["Invalid range specifier", "Could not parse range specifier", "failed to parse range in"],
        "a row or column range in feats.scp[, in {path},] is malformed or lies outside its matrix",
        "correct the ranges, or cut the features again with utils/data/subsegment_data_dir.sh",
        commands=[check_command("lists them")],
        caught_by="range-outside",
        details=["Failed to load object from {path}"],
    ),
    Signature(
        "features-empty",
        [
            "Zero-length utterance: {id}",
            "Empty feature matrix for utterance {id}",
            "rows == 0 && cols == 0",
            "InitCmvnStats():{:t}dim > 0",
            "AccCmvnStats():{:t}stats->NumCols() == dim + 1",
        ],
        "an utterance[, {id},] has an empty feature matrix (0 frames), because its audio is shorter than one 25 ms "
        "window, or its features have another dimension than the rest",
        "remove those utterances",
        commands=[check_command("lists them"), fix_command("drops them", "--level headers")],
        role=MessageRole.SYMPTOM,
        caught_by="matrix-empty",
    ),
    Signature(
        "cmvn-crashed",
        ["double free or corruption", "Segmentation fault", "corrupted size vs.", "free(): invalid", "malloc(): "],
        "compute-cmvn-stats crashed, as it does on a feature matrix that is empty (audio too short for one frame) or "
        "has another dimension than the speaker's others",
        "remove those utterances",
        commands=[check_command("lists them"), fix_command("drops them", "--level headers")],
        role=MessageRole.SYMPTOM,
        caught_by="matrix-empty",
        needs=["compute-cmvn-stats --spk2utt"],
    ),
    Signature(
        "features-not-finite",
        [
            "NaN or infinity in cepstral",
            "Invalid answer (overflow or invalid variances/features?)",
            "not a number in gconst computation",
            "NaN or inf in features",
            "gmm-init-mono.cc:{:n}) bad variance",
        ],
        "the features or their statistics hold NaN or infinite values, or do not vary at all, as from digital silence "
        "with --dither=0",
        f"remove those utterances, or set --dither and {_EXTRACT_AGAIN}",
        commands=[
            check_command("names the utterances", "--level full"),
            filter_command("matrix-not-finite", level="full"),
        ],
        caught_by="matrix-not-finite",
    ),
    Signature(
        "cmvn-mismatch",
        ["Dim mismatch: cmvn {:n}x{columns:n}, feats {:n}x{found:n}", "Dim mismatch in ApplyCmvn"],
        "the CMVN statistics do not fit the dimension of the features[ (they have {columns} columns, but need one more "
        "than the dimension, {found})]: cmvn.scp is stale, or the features are mixed or empty",
        _RENEW_CMVN,
        commands=[_COMPUTE_CMVN, check_command("finds matrices of another dimension, if the error persists")],
        caught_by="cmvn-shape",
    ),
    Signature(
        "cmvn-missing",
        [
            "No normalization statistics available for key {id}, producing",
            "Insufficient stats for cepstral mean and variance normalization",
            "not all of the speakers got cmvn stats",
        ],
        "cmvn.scp has no statistics for some speakers[, such as that of {id}]: it is stale, as when speakers were "
        "added or renamed after it was computed",
        _RENEW_CMVN,
        commands=[_COMPUTE_CMVN],
        role=MessageRole.SYMPTOM,
        downstream=True,
        effect="those speakers' utterances are left out",
        caught_by="ids-missing",
    ),
    Signature(
        "cmvn-options",
        [
            "You cannot normalize the variance but not the mean",
            "|apply-cmvn --norm-means=false --norm-vars=true",
            "|apply-cmvn --norm-vars=true --norm-means=false",
        ],
        "apply-cmvn refuses --norm-vars=true together with --norm-means=false",
        "set --norm-means=true or --norm-vars=false in --cmvn-opts (train.py: --feat.cmvn-opts)",
        effect="no features can be read",
    ),
    Signature(
        "feature-pipe-failed",
        ["Command failed (getting feature dim)"],
        "get_egs.sh could not read the features through apply-cmvn, and hid the error: cmvn.scp is missing or stale, "
        "or --feat.cmvn-opts is invalid",
        "renew cmvn.scp; if the error persists, run the feat-to-dim command of that line by hand to see its error",
        commands=[_COMPUTE_CMVN],
        role=MessageRole.SYMPTOM,
        effect="no egs are made",
        caught_by="cmvn-not-made",
        downstream=True,
    ),
    Signature(
        "ivector-dimension",
        [
            "mismatch for input 'ivector': {wanted:n} in computation-request, {found:n} provided",
            "expects 'ivector' features with dimension {wanted:n} but you provided {found:n}",
            "input or output named 'ivector', but no such",
            "we did not get input for node 'ivector'",
        ],
        "the ivectors are missing or have another dimension[ ({found})] than the network expects[ ({wanted})]",
        "pass the matching --online-ivector-dir (train.py: --feat.online-ivector-dir), or correct the ivector input "
        "in the xconfig",
    ),
    Signature(
        "feature-dimension",
        [
            "Num-cols mismatch for input 'input': {wanted:n} in computation-request, {found:n} provided",
            "expects 'input' features with dimension {wanted:n} but you provided {found:n}",
            "Dim mismatch: data dim = {found:n} vs. model dim = {wanted:n}",
            "ikelihood{}dimension mismatch {found:n} vs. {wanted:n}",
            "ikelihood, dimension mismatch {found:n} vs. {wanted:n}",
            "Transform matrix for utterance {id} has bad dimension {} versus feat dim {found:n}",
            "Dimension mismatch: source features have dimension {found:n} and LDA #cols is {wanted:n}",
        ],
        "the features have another dimension[, {found},] than the model expects[, {wanted}]: they were made with "
        "another config (13 MFCCs or 40 hires, with or without pitch)",
        "use the directory that the model was built for (often the _hires one, as --feat-dir), re-extract with its "
        "mfcc config, or correct the input dim in the xconfig",
        caught_by="feature-dims",
    ),
    Signature(
        "feature-dimensions-mixed",
        ["Merging examples with inconsistent feature dims: {one:n} vs. {other:n} for"],
        "the features have mixed dimensions[, {one} and {other}], as after combining directories made with different "
        "configs",
        f"with one config for all parts, {_EXTRACT_AGAIN}",
        commands=[check_command("lists the matrices of another dimension")],
        caught_by="feature-dims",
    ),
    Signature(
        "feature-lengths-differ",
        [
            "Length mismatch {one:n} vs. {other:n} for utt {id} exceeds tolerance",
            "Mismatch in number for frames {one:n} for features and VAD {other:n}, for utterance {id}",
            "Mismatch in number of frames {one:n} for features and VAD {other:n}, for utterance {id}",
        ],
        "two feature streams, such as MFCC and pitch or VAD, have different numbers of frames[ ({one} against {other} "
        "for {id})]",
        "give both configs the same sample rate, frame shift and --snip-edges, and recompute the stale one",
        role=MessageRole.LOSS,
        broken_at=0.05,
        out_of=["Done {done:n} utts, errors on {lost:n}", "processed {done:n} utterances, {lost:n} had errors"],
        caught_by="vad-length",
    ),
    Signature(
        "ivectors-mismatch",
        [
            "No iVectors for utterance {id}",
            "Length difference between feats {:n} and iVectors {:n} exceeds tolerance",
            "Could not get iVector for frame",
            "No iVector available for utterance {id}",
        ],
        "the ivectors are missing or of the wrong length for some utterances[, such as {id}]: they were extracted from "
        "another directory, or before it changed",
        "run steps/online/nnet2/extract_ivectors_online.sh again on the same data as the features",
        caught_by="ivector-unusable",
    ),
    Signature(
        "no-voiced-frames",
        ["No frames were judged voiced for utterance {id}", "No features were judged as voiced for utterance {id}"],
        "some utterances[, such as {id},] are silent, or too quiet for the voice activity detector",
        "listen to them; remove them, or lower --vad-energy-threshold in conf/vad.conf",
        role=MessageRole.LOSS,
        out_of=["processed {done:n} utterances, {lost:n} had errors", "processed {total:n} utterances successfully"],
        caught_by="vad-no-speech",
    ),
    Signature(
        "feature-config",
        [
            "Bad values in options: low-freq",
            "num-ceps cannot be larger than num-mel-bins",
            "You may have set --num-mel-bins too large",
            "Must have at least 3 mel bins",
        ],
        "the feature config does not suit the sample rate: --high-freq is above the Nyquist frequency, or "
        "--num-mel-bins or --num-ceps is too large",
        "correct those options and --sample-frequency in conf/mfcc.conf or conf/fbank.conf",
    ),
    Signature(
        "features-missing",
        [
            "Did not find features for utterance {id}",
            "No features for utterance {id}",
            "Did not find audio for utterance {id}",
            "Not decoding utterance {id} because no features available",
        ],
        "feats.scp lacks utterances that the other tables have[, such as {id}]: extraction skipped them, or it is "
        "stale or in another order",
        f"{_EXTRACT_AGAIN}, or drop those utterances",
        commands=[fix_command("drops them")],
        role=MessageRole.SYMPTOM,
        downstream=True,
        effect="these utterances are left out",
        caught_by="ids-missing",
    ),
    Signature(
        "extraction-incomplete",
        [
            "It seems not all of the feature files were successfully proce{}d ({done:n} != {total:n})",
            "Less than 95% the features were successfully generated",
            "less than half of utterances got a duration",
        ],
        "only some utterances[, {done} of {total},] got features or a duration; the audio of the rest is missing, "
        "unreadable or too short",
        "run `kaldi-doctor explain` on the step's log directory to see why",
        commands=[check_command("examines the audio"), fix_command("drops those utterances")],
        role=MessageRole.KNOCK_ON,
        caught_by="file-missing",
        advises_other_logs=True,
    ),
    Signature(
        "no-features-read",
        ["Could not read any features (empty archive?)", "error getting feature dimension", "no features were seen"],
        "no features could be read: feats.scp or cmvn.scp is missing or empty, or a program earlier in the pipe failed",
        f"find out which, then {_EXTRACT_AGAIN}",
        commands=[check_command("tells which", "--require-feats")],
        role=MessageRole.KNOCK_ON,
        caught_by="table-empty",
    ),
]
