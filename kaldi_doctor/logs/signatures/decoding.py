"""Decoding, rescoring and scoring, which can lose utterances and still print a result."""

from kaldi_doctor.logs.phrases import PossibleCause
from kaldi_doctor.logs.signature import MessageRole, Signature

_OTHER_IDS = PossibleCause(
    "the reference is of another data set than the one decoded, or spells its ids differently",
    "the first ids of text and of the hypotheses differ",
    "score with the text of the directory that was decoded",
)
_NOT_DECODED = PossibleCause(
    "decoding failed or skipped them",
    "`kaldi-doctor explain` on the decode logs shows a failure or loss",
    "mend that, and decode again",
)

SIGNATURES = [
    Signature(
        "decoding-failed",
        [
            "Not producing output for utterance {id} since no final-state reached",
            "Failed to decode utterance with id {id}",
        ],
        "some utterances gave no lattice[, such as {id}]: no path through the graph survived to their end",
        [
            PossibleCause(
                "the graph is empty, or does not allow what was said, as with a small grammar",
                "all or most utterances fail",
                "look at `fstinfo HCLG.fst`, and build the graph again from a G.fst that fits words.txt",
            ),
            PossibleCause(
                "the beam is too narrow, or the audio stops in the middle of a word",
                "only some fail",
                "raise --beam, or give the decoder program --allow-partial=true",
            ),
        ],
        role=MessageRole.LOSS,
        out_of=["Done {done:n} utterances, failed for {lost:n}"],
    ),
    Signature(
        "no-frames-decoded",
        ["if no frames were decoded"],
        "a result was asked for before the decoder had read a frame",
        [
            PossibleCause("the audio is empty or very short", "only some files fail", "skip those"),
            PossibleCause(
                "your code gave the decoder too little audio, or did not advance it",
                "all fail",
                "call AcceptWaveform, InputFinished and AdvanceDecoding first, and test NumFramesDecoded()",
            ),
        ],
        role=MessageRole.SYMPTOM,
        harmless_in_success=True,
    ),
    Signature(
        "lattices-emptied",
        ["Empty lattice for utterance {id} (incompatible LM?)"],
        "rescoring emptied some lattices[, such as that of {id}]: a language model (LM) accepts none of their paths",
        [
            PossibleCause(
                "the LM was compiled with another words.txt than the decoding graph",
                "`cmp` finds that the words.txt of the graph and of the two lang directories differ",
                "compile the LM again with the graph's words.txt",
            ),
            PossibleCause(
                "the LM lacks words of the graph's vocabulary, and has no unknown word to stand for them",
                "the files are equal",
                "train it on the graph's vocabulary, or with <unk>; the LM that is subtracted must be the graph's own",
            ),
        ],
        role=MessageRole.LOSS,
        effect="these utterances get no hypothesis, and scoring with --mode=present leaves them out of the error rate",
        out_of=["Done {done:n} lattices, failed for {lost:n}"],
        broken_at=0.01,
    ),
    Signature(
        "hypothesis-missing",
        ["No hypothesis for key {id} and strict mode"],
        "scoring found no hypothesis for an utterance[, {id}]",
        [_NOT_DECODED, _OTHER_IDS],
    ),
    Signature(
        "scored-in-part",
        ["Scored {scored:n} sentences, {absent:n} not present in hyp"],
        "some utterances have no hypothesis, so the error rate does not describe the whole set",
        [_NOT_DECODED, _OTHER_IDS],
        role=MessageRole.LOSS,
        effect="the error rate cannot be compared with others",
        when=lambda fields: fields["absent"] != "0",
        lost_field="absent",
        out_of=["Scored {scored:n} sentences, {absent:n} not present in hyp"],
        broken_at=0.05,
    ),
    Signature(
        "nothing-scored",
        ["%WER {rate:n} [ 0 / 0,"],
        "no word was scored, so the error rate is not a number",
        [
            _NOT_DECODED,
            _OTHER_IDS,
            PossibleCause("the reference has no words", "text holds only ids", "write the transcripts into it"),
        ],
        hides=["scored-in-part"],
    ),
    Signature(
        "nothing-recognised",
        ["%WER 100.00 [ {words:n} / {:n}, 0 ins, {deleted:n} del, 0 sub"],
        "every hypothesis is empty: all[ {words}] words count as deletions",
        [
            PossibleCause(
                "the graph holds no words, because the language model spells them differently from words.txt",
                "the log of arpa2fst says that words were skipped",
                "give the lexicon and the language model the same spelling and case, and build the graph again",
            ),
            PossibleCause(
                "the model learned only silence, as when the training words were all unknown to the lexicon",
                "`kaldi-doctor check TRAIN_DIR --lang LANG_DIR` reports most words as unknown",
                "mend the lexicon or the transcripts, and train again",
            ),
        ],
        role=MessageRole.SYMPTOM,
    ),
]
