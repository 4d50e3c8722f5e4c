"""Features that are missing or have bad values, and the statistics computed from them."""

from kaldi_doctor.logs.command_templates import CommandTemplate, check_command, drop_command, filter_command, most_lost
from kaldi_doctor.logs.phrases import PossibleCause
from kaldi_doctor.logs.signature import MessageRole, Signature

EXTRACT_AGAIN = "extract the features again with steps/make_mfcc.sh and steps/compute_cmvn_stats.sh"
RENEW_CMVN = "renew cmvn.scp, and delete the split directories in {dir}"
COMPUTE_CMVN = CommandTemplate("steps/compute_cmvn_stats.sh {dir}", "computes the statistics again")

_EMPTY_OR_MIXED = [
    PossibleCause(
        "a feature matrix is empty (0 frames), because its audio is shorter than one 25 ms window",
        "`feat-to-len scp:{dir}/feats.scp ark,t:-` shows a 0",
        "remove those utterances",
        "matrix-empty",
    ),
    PossibleCause(
        "some features have another dimension than the rest",
        "it shows none",
        f"{EXTRACT_AGAIN}, with one config for all",
        "feature-dims",
        when=lambda fields: "id" not in fields,
    ),
]
_LIST_AND_DROP = [check_command("lists them"), drop_command("drops them", "--level headers")]

SIGNATURES = [
    Signature(
        "features-empty",
        [
            "Zero-length utterance: {id}",
            "Empty feature matrix for utterance {id}",
            "rows == 0 && cols == 0",
            "InitCmvnStats():{:t}dim > 0",
            "AccCmvnStats():{:t}stats->NumCols() == dim + 1",
        ],
        "the feature matrix of an utterance[, {id},] has a size that cannot be used",
        _EMPTY_OR_MIXED,
        commands=_LIST_AND_DROP,
        role=MessageRole.SYMPTOM,
    ),
    Signature(
        "cmvn-crashed",
        ["double free or corruption", "Segmentation fault", "corrupted size vs.", "free(): invalid", "malloc(): "],
        "compute-cmvn-stats crashed, as it does on a feature matrix of an unexpected size",
        _EMPTY_OR_MIXED,
        commands=_LIST_AND_DROP,
        role=MessageRole.SYMPTOM,
        needs=["compute-cmvn-stats --spk2utt"],
    ),
    Signature(
        "features-not-finite",
        [
            "NaN or infinity in cepstral",
            "Invalid answer (overflow or invalid variances/features?)",
            "not a number in gconst computation",
            "NaN or inf in features",
            "Features do not have positive variance",
            "gmm-init-mono.cc:{:n}) bad variance",
        ],
        "the features, or the statistics computed from them, give NaN or infinite values",
        [
            PossibleCause(
                "some features hold NaN or infinite values",
                "`check --level full` names utterances",
                "remove those",
                "matrix-not-finite",
            ),
            PossibleCause(
                "a dimension of the features does not vary, as in digital silence with --dither=0",
                "it names none",
                f"remove the silent audio, or set --dither=1 and {EXTRACT_AGAIN}",
            ),
        ],
        commands=[
            check_command("names the utterances", "--level full"),
            filter_command("matrix-not-finite", level="full"),
        ],
    ),
    Signature(
        "cmvn-missing",
        [
            "No normalization statistics available for key {id}, producing",
            "Insufficient stats for cepstral mean and variance normalization",
            "not all of the speakers got cmvn stats",
        ],
        "cmvn.scp has no statistics for some speakers[, such as that of {id}]",
        [
            PossibleCause(
                "cmvn.scp is stale, as when speakers were added or renamed after it was computed",
                "it lacks speakers of spk2utt",
                RENEW_CMVN,
                "ids-missing",
            ),
            PossibleCause(
                "apply-cmvn looks the statistics up by utterance, while they are stored by speaker",
                "its command line has no --utt2spk",
                "add --utt2spk=ark:{dir}/utt2spk",
                when=lambda fields: "by_speaker" not in fields and "id" in fields,
            ),
        ],
        clues={"by_speaker": ["--utt2spk="]},
        commands=[COMPUTE_CMVN],
        role=MessageRole.SYMPTOM,
        downstream=True,
        effect="those speakers' utterances are left out",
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
        "get_egs.sh could not read the features through apply-cmvn, and hid the error",
        [
            PossibleCause("cmvn.scp is missing", "{dir} lacks it", "compute it", "cmvn-not-made"),
            PossibleCause(
                "cmvn.scp is stale, the features cannot be read, or --feat.cmvn-opts is invalid",
                "cmvn.scp exists",
                "run the feat-to-dim command of that line by hand, and explain its error",
            ),
        ],
        commands=[COMPUTE_CMVN],
        role=MessageRole.SYMPTOM,
        effect="no egs are made",
        downstream=True,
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
        "give both configs the same sample rate, frame shift and --snip-edges, and compute the older stream again"
        "[{vad}; steps/compute_vad_decision.sh makes vad.scp from the present features]",
        role=MessageRole.LOSS,
        broken_at=0.05,
        out_of=["Done {done:n} utts, errors on {lost:n}", "processed {done:n} utterances, {lost:n} had errors"],
        clues={"vad": ["for features and VAD"]},
        caught_by="vad-length",
        caught_when=lambda fields: "vad" in fields,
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
        clues={"egs": ["get-egs"]},
        caught_by="ivector-unusable",
        caught_when=lambda fields: "egs" in fields,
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
            "Invalid window type {window}",
            "Must have at least 3 mel bins",
        ],
        "the feature config has a value that Kaldi refuses[{band}: --low-freq and --high-freq do not lie in order "
        "below half of --sample-frequency][{ceps}: --num-ceps is above --num-mel-bins][{bins}: --num-mel-bins is too "
        "large for the window and the frequency range, or below 3][: {window} is no --window-type]",
        "correct that option in the feature config, such as conf/mfcc.conf or conf/fbank.conf",
        clues={"band": ["options: low-freq"], "ceps": ["num-ceps cannot be"], "bins": ["bins too large", "3 mel bins"]},
        caught_by="config-refused",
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
        f"{EXTRACT_AGAIN}, or drop those utterances",
        commands=[drop_command("drops them")],
        role=MessageRole.SYMPTOM,
        downstream=True,
        out_of=["CMVN stats for {done:n} utterances; {lost:n} had errors"],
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
        commands=[check_command("examines the audio"), drop_command("drops those utterances")],
        role=MessageRole.KNOCK_ON,
        derive=lambda fields: most_lost(fields.get("done", 0), fields.get("total", 0)),
        advises_other_logs=True,
    ),
    Signature(
        "no-features-read",
        ["Could not read any features (empty archive?)", "error getting feature dimension", "no features were seen"],
        "no features could be read: feats.scp or cmvn.scp is missing or empty, or a program earlier in the pipe failed",
        f"find out which, then {EXTRACT_AGAIN}",
        commands=[check_command("tells which", "--require-feats")],
        role=MessageRole.KNOCK_ON,
    ),
]
