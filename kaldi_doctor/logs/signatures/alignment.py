"""Utterances that could not be aligned or decoded, and alignments that do not fit."""

from kaldi_doctor.logs.command_templates import check_command, filter_command
from kaldi_doctor.logs.signature import MessageRole, Signature

_ALIGNED = [
    ") Done {done:n}, errors on {lost:n}",
    "Done {done:n} utterances, failed for {lost:n}",
    "Computed {done:n} alignments; {missing:n} lacked features, {lost:n} had other errors",
]
_ACCUMULATED = [
    "Done {done:n} files, {lost:n} with errors",
    "Done {done:n} files, {lost:n} with no posteriors, {other:n} with other errors",
    "Accumulated stats for {done:n} files, {lost:n} failed due to no alignment, {other:n} failed",
]

SIGNATURES = [
    Signature(
        "transcript-empty",
        ["No self-loops on chosen path"],
        "some transcripts are empty[, such as that of {id}]: there is no phone to align their frames to",
        "fill in or remove those lines of text",
        commands=[check_command("lists them"), filter_command("transcript-empty", level="tables")],
        role=MessageRole.LOSS,
        caught_by="transcript-empty",
        details=["cannot match length. WARNING ({:t}) AlignEqual: did not align utterence {id}"],
        hides=["transcript-too-long", "alignment-missing"],
        out_of=_ALIGNED,
    ),
    Signature(
        "transcript-too-long",
        [
            "AlignEqual: did not align utterence {id}",
            "EqualAlign: utterance has too few frames",
            "For utterance {id}, there are too many phones for too few frames",
        ],
        "some transcripts are too long for their audio[, such as that of {id}]: there are too few frames to align "
        "their phones, so text and audio do not match",
        "check those transcripts and segment times, and correct or remove them",
        commands=[check_command("lists them"), filter_command("too-many-words")],
        role=MessageRole.LOSS,
        caught_by="too-many-words",
        out_of=_ALIGNED,
    ),
    Signature(
        "alignment-failed",
        [
            "Did not successfully decode file {id}, len =",
            "Not producing output for utterance {id} since no final-state reached",
            "Failed to decode utterance with id {id}",
        ],
        "some utterances could not be aligned[, such as {id}]: the transcript does not match the audio or is too long "
        "for it, or the beam is too narrow",
        "listen to a few and correct or remove them (steps/cleanup/find_bad_utts.sh ranks them); if they are right, "
        "raise --beam and --retry-beam, or split long utterances",
        role=MessageRole.LOSS,
        caught_by="too-many-words",
        out_of=_ALIGNED,
    ),
    Signature(
        "graph-empty",
        ["Empty decoding graph for utterance {id}", ") Empty decoding graph for {id}"],
        "some transcripts[, such as that of {id},] give an empty graph: they hold a word without a pronunciation, or "
        "the lang directory is not the one that they were converted with",
        "correct the text or the lexicon",
        commands=[check_command("finds the words", "--lang {lang}")],
        role=MessageRole.LOSS,
        caught_by="oov-words",
        out_of=["succeeded for {done:n} graphs, failed for {lost:n}", *_ALIGNED],
    ),
    Signature(
        "alignment-missing",
        [
            "No alignment for utterance {id}",
            "No posteriors for utterance {id}",
            "Did not find posteriors for utterance {id}",
            "Could not find posteriors for utterance {id}",
        ],
        "some utterances have no alignment[, such as {id}]: aligning them failed, or the alignments were made from "
        "different data or another split",
        "run `kaldi-doctor explain` on the alignment logs; if the data changed since, align it again",
        role=MessageRole.LOSS,
        out_of=_ACCUMULATED,
    ),
    Signature(
        "alignments-of-other-data",
        ["Accumulated stats for {done:n} files, {lost:n} failed due to no alignment"],
        "most utterances have no alignment[ ({lost}, against {done} with one)]: the alignments were made from other "
        "data, other ids or another split",
        "align this data directory again, with steps/align_si.sh, and train on those alignments",
        role=MessageRole.SYMPTOM,
        effect="the tree is built without them, or not at all",
        when=lambda fields: float(fields["lost"]) > float(fields["done"]),
        downstream=True,
    ),
    Signature(
        "diagnostics-failed",
        ["failed, but ignoring the error (it's just for diagnostics)", 'diagnostic/analyze_{}.py", line'],
        "a job that only gathers statistics about alignments or lattices failed",
        "no action is needed unless other findings point at the alignments",
        role=MessageRole.REMARK,
    ),
    Signature(
        "alignment-length",
        [
            "Alignments has wrong size {alignment:n} vs. {frames:n}",
            "Posterior vector has wrong size {alignment:n} vs. {frames:n}",
            "Posterior has wrong size {alignment:n} versus {frames:n}",
        ],
        "the alignments do not match the features in length[ ({alignment} against {frames} frames)]: they are stale, "
        "or were made with other features or another frame rate",
        "align the data again with the features that it has now",
        effect="these utterances are left out",
        out_of=_ACCUMULATED,
    ),
    Signature(
        "phones-unseen",
        ["Tree has pdf-id {:n} with no stats"],
        "some phones never occur in the aligned training data",
        "this is harmless for noise phones; otherwise check that the transcripts' words are in the lexicon",
        role=MessageRole.REMARK,
        effect="their models stay untrained",
        caught_by="oov-words",
    ),
    Signature(
        "hypothesis-missing",
        ["No hypothesis for key {id} and strict mode"],
        "scoring found no hypothesis for an utterance[, {id}]: it was not decoded, or the text is from other data",
        "run `kaldi-doctor explain` on the decode logs, or score with --mode=present",
        caught_by="ids-missing",
    ),
]
