"""Speaker recognition and diarization: extractors, LDA and PLDA, and trials."""

from kaldi_doctor.logs.phrases import PossibleCause
from kaldi_doctor.logs.signature import MessageRole, Signature

_TRIAL_IDS = [
    PossibleCause(
        "the trials spell their ids differently from the embeddings, as paths or with a suffix",
        "all or most trials fail",
        "write the ids as the first column of xvector.scp or ivector.scp has them, and put the enrolment id first",
    ),
    PossibleCause(
        "some utterances got no embedding, because they are silent, too short or unreadable",
        "only a few ids are missing",
        "run `kaldi-doctor explain` on the logs of extraction, then mend those utterances or remove their trials",
    ),
]

SIGNATURES = [
    Signature(
        "trials-skipped",
        ["Key {id} not present in {side:t}ectors."],
        "trials name ids that have no embedding[, such as {id}], and were not scored",
        _TRIAL_IDS,
        effect="the scores are incomplete, and labels pasted beside them are shifted, so the error rate is wrong",
        out_of=["Processed {done:n} trials, {lost:n} had errors", "Processed {done:n} trials {lost:n} had errors"],
        unit="trial",
    ),
    Signature(
        "trial-id-missing",
        ["KeyError: {id}"],
        "a trial names an id that has no embedding[, {id}]",
        _TRIAL_IDS,
        needs=["emb_dict[segs[", "in trials_cosine_score"],
    ),
    Signature(
        "trials-malformed",
        ["in input (expected two fields: key1 key2): {line:t}"],
        "a line of the trials does not have exactly two ids[: '{line}']",
        "the scorer takes no label column, so pass the trials as `\"cut -d' ' -f1,2 TRIALS |\"`; remove blank lines",
    ),
    Signature(
        "scores-malformed",
        [
            "Invalid input line (must have two fields)",
            "Invalid input line (first field must be float)",
            "second field must be 'target' or 'nontarget'",
        ],
        "compute-eer got a line that is not a score followed by target or nontarget",
        [
            PossibleCause(
                "the scorer skipped trials, so the labels outnumber the scores",
                "`wc -l` gives fewer scores than trials",
                "run `kaldi-doctor explain` on the scoring log",
            ),
            PossibleCause(
                "the labels are spelled otherwise, such as 1 and 0, or the wrong columns were picked",
                "the counts agree",
                "write target or nontarget in the third column of the trials, and pass only the score and that label",
                "scoring-bad-line",
            ),
        ],
        role=MessageRole.SYMPTOM,
        downstream=True,
    ),
    Signature(
        "trials-of-one-kind",
        ["No target scores seen", "No non-target scores seen"],
        "the scored trials are all target or all nontarget, and an error rate needs both",
        "add trials of the other kind; if the file has them, see in the scoring log why they were skipped",
        role=MessageRole.SYMPTOM,
        downstream=True,
    ),
    Signature(
        "too-few-embeddings",
        ["Too little data for iVector dimension", "Number of training iVectors is not greater than their dimension"],
        "there are too few utterances[ ({utterances})] to estimate LDA or PLDA, which need more vectors than each "
        "vector has dimensions",
        "train on more utterances, cut long ones into several segments, or use the LDA and PLDA of a pretrained model",
        details=["Stats have {:n} speakers, {utterances:n} utterances"],
    ),
    Signature(
        "embedding-dimension",
        [
            "input vector has dimension {found:n} and transform has {wanted:n} columns",
            "ivector.Dim() == Dim() && transformed_ivector",
            "iVector dimension mismatch",
        ],
        "the embeddings have another dimension[, {found},] than the LDA transform or PLDA model expects[, {wanted}]",
        "take the extractor, mean.vec, transform.mat and plda from one system, and apply the same steps as when the "
        "PLDA model was trained: subtract the mean, transform once, and normalise the length",
    ),
    Signature(
        "speakers-with-one-utterance",
        ["No speakers with multiple utterances", "Within-class covariance is singular"],
        "too few speakers have several utterances, so PLDA cannot learn how one speaker varies",
        "give utt2spk the real speakers, and not each utterance as its own; if they are real, add utterances or cut "
        "long ones into segments",
    ),
    Signature(
        "extractor-lacks-data",
        ["NaN encountered in House", "Cholesky decomposition failed", "Tridiagonalizing matrix that is too large"],
        "there is too little data for the ivector extractor[ ({frames} frames after scaling)]: Gaussians are below "
        "the minimum count, and the update ends in NaN",
        "train it on more speech, or with fewer Gaussians and a lower --ivector-dim; or use a pretrained extractor",
        needs=["is below min-count"],
        details=["on training data was {:n} per frame over {frames:n} frames"],
    ),
    Signature(
        "extractor-statistics-missing",
        ["position -1], expected <IvectorExtractorStats>", "gamma_.Dim() == I"],
        "the statistics for the ivector extractor are empty, or do not fit it",
        [
            PossibleCause(
                "a process that gathers them was killed for lack of memory, as many run at once",
                "dmesg or the scheduler reports that",
                "lower the script's --nj, --num-processes and --num-threads",
            ),
            PossibleCause(
                "they are left over from another run in the same directory",
                "the acc logs show no failure",
                "train in an empty directory",
                when=lambda fields: "cut_off" not in fields,
            ),
            PossibleCause("such a process failed", "an acc log has an earlier error", "mend that"),
        ],
        clues={"cut_off": ["expected <IvectorExtractorStats>"]},
        role=MessageRole.SYMPTOM,
        downstream=True,
    ),
    Signature(
        "too-few-frames-for-ubm",
        ["Too few frames to train on"],
        "there is too little data for the background model, which needs at least 10 frames for each Gaussian",
        "use more speech, or give the script that trains it fewer Gaussians",
    ),
    Signature(
        "embeddings-missing",
        ["No iVector present in input for utterance {id}"],
        "utterances of spk2utt have no embedding[, such as {id}]",
        [
            PossibleCause(
                "extraction skipped them as silent or too short",
                "`kaldi-doctor explain` on the logs of extraction lists the same ids",
                "remove them from the data directory",
            ),
            PossibleCause(
                "the embeddings and spk2utt are of different data directories",
                "those logs show no such loss",
                "pass the spk2utt of the directory that the embeddings were extracted from",
            ),
        ],
        role=MessageRole.LOSS,
        out_of=["consisting of {done:n} utterances ({lost:n} absent from input)"],
    ),
    Signature(
        "embeddings-empty",
        [
            "No training iVectors present",
            "No test iVectors present",
            "No iVectors read",
            "No stats accumulated, unable to estimate PLDA",
        ],
        "no embeddings were read: extraction wrote none, or a program earlier in the pipe failed",
        "run `kaldi-doctor explain` on the logs of extraction",
        role=MessageRole.KNOCK_ON,
        advises_other_logs=True,
    ),
    Signature(
        "too-short-for-embedding",
        ["Minimum chunk size of {least:n} is greater than the number of rows in utterance: {id}"],
        "some utterances[, such as {id},] have fewer voiced frames than the minimum chunk size[, {least},] and get no "
        "x-vector",
        "remove them and their trials, or give nnet3-xvector-compute --pad-input=true or a lower --min-chunk-size",
        role=MessageRole.LOSS,
        out_of=["Done {done:n} utterances, failed for {lost:n}"],
    ),
    Signature(
        "vad-missing",
        ["No VAD input found for utterance {id}"],
        "vad.scp lacks some utterances[, such as {id}]: it is older than the features, or of other data",
        "compute it again with steps/compute_vad_decision.sh, and delete the split directories in {dir}",
        role=MessageRole.LOSS,
        caught_by="ids-missing",
        out_of=["processed {done:n} utterances, {lost:n} had errors"],
        broken_at=0.05,
    ),
]
