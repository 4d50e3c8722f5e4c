"""Utterances that could not be aligned, and alignments that do not fit."""

from kaldi_doctor.logs.command_templates import check_command, filter_command, lang_command
from kaldi_doctor.logs.phrases import PossibleCause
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
_WORD_WITHOUT_PATH = "L.fst has no pronunciation for a word, so it is not the one that was made with this words.txt"
_PREPARE_LANG = (
    "add any new words to the lexicon and run utils/prepare_lang.sh again, in place of editing words.txt; if you "
    "turned the text into integers yourself, do so again with the new words.txt"
)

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
        ["Did not successfully decode file {id}, len ="],
        "some utterances could not be aligned[, such as {id}]",
        [
            PossibleCause(
                "their transcripts are too long for their audio",
                "`kaldi-doctor check {dir}` says so",
                "correct or remove them",
                "too-many-words",
            ),
            PossibleCause(
                "their transcripts do not match their audio",
                "you hear other words in a few of them (steps/cleanup/find_bad_utts.sh ranks them)",
                "correct or remove them",
            ),
            PossibleCause(
                "the beam is too narrow, as for long utterances or a model that is weak or from other data",
                "the transcripts are right",
                "raise the script's --retry-beam, or split long utterances",
            ),
        ],
        role=MessageRole.LOSS,
        out_of=_ALIGNED,
    ),
    Signature(
        "graph-empty",
        ["Empty decoding graph for utterance {id}", ") Empty decoding graph for {id}"],
        f"some transcripts[, such as that of {{id}},] give an empty graph: {_WORD_WITHOUT_PATH}",
        _PREPARE_LANG,
        commands=[lang_command("lists such words")],
        caught_by=("word-without-pronunciation", "lang-fst-other-symbols"),
        role=MessageRole.LOSS,
        out_of=["succeeded for {done:n} graphs, failed for {lost:n}", *_ALIGNED],
    ),
    Signature(
        "word-without-pronunciation",
        ["Perhaps you have words missing in your lexicon?"],
        f"a transcript gives no training graph: {_WORD_WITHOUT_PATH}",
        _PREPARE_LANG,
        commands=[lang_command("lists such words")],
        caught_by=("word-without-pronunciation", "lang-fst-other-symbols"),
    ),
    Signature(
        "alignment-missing",
        [
            "No alignment for utterance {id}",
            "No posteriors for utterance {id}",
            "Did not find posteriors for utterance {id}",
            "Could not find posteriors for utterance {id}",
        ],
        "some utterances have no alignment[, such as {id}]",
        [
            PossibleCause(
                "aligning them failed",
                "`kaldi-doctor explain` on the alignment logs lists the same ids",
                "mend what it names",
            ),
            PossibleCause(
                "the alignments were made from different data or another split",
                "those logs show no such loss",
                "align this data directory again",
            ),
        ],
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
        "no-statistics",
        [
            "No stats available in gmm-init-model",
            "Empty stats input",
            "stats.size() != 0",
            "All or all but one of your classes of phones had no data",
        ],
        "there are no statistics to build the tree or the model from, or only those of silence",
        [
            PossibleCause(
                "no utterance was aligned, or the alignments are of other data",
                "`kaldi-doctor explain` on the alignment and acc_tree logs shows a loss",
                "mend that",
            ),
            PossibleCause(
                "nearly all words are unknown to the lexicon, so only noise was aligned",
                "those logs show none",
                "give the transcripts and the lexicon the same spelling and case",
                "oov-words",
            ),
        ],
        role=MessageRole.SYMPTOM,
        downstream=True,
        harmless_in_success=True,
    ),
    Signature(
        "too-few-classes-for-lda",
        ["target_dim <= Dim() && (target_dim < NumClasses()"],
        "LDA is asked for more dimensions than the spliced features have, or than the model has states",
        "lower --dim of steps/train_lda_mllt.sh, or align with a model that has more leaves",
    ),
    Signature(
        "xconfig-invalid",
        ["Exception caught while parsing the following xconfig line: *** {line:t}"],
        "a line of the network's xconfig cannot be parsed[: {line}]",
        "look in that line for an empty value, which an unset variable leaves, and for a misspelled name. A layer "
        "type or option that is unknown needs a newer steps/libs",
        details=["RuntimeError: "],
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
    ),
]
