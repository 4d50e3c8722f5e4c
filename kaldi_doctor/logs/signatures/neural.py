"""Faults that all toolkits on PyTorch share: tokens, subsampling, the CTC loss and checkpoints."""

from kaldi_doctor.logs.command_templates import check_command
from kaldi_doctor.logs.phrases import PossibleCause
from kaldi_doctor.logs.signature import MessageRole, Signature
from kaldi_doctor.logs.signatures.pipes import DECODER

_FEWEST_REAL_PIECES = 15
"""SentencePiece reserves three pieces and needs one for each character, so real text allows more than this."""
_TOO_HIGH = "Vocabulary size too high ({asked:n}). Please set it to a value <= {most:n}"
_MORE_FRAMES = "remove or correct those utterances, or use larger tokens or less subsampling"

SIGNATURES = [
    Signature(
        "too-short-for-subsampling",
        [
            "TooShortUttError: has {frames:n} frames and is too short for subsampling",
            "Kernel size can't be greater than actual input size",
            "assert torch.all(x_lens > 0) AssertionError",
        ],
        "an utterance is too short[, {frames} frames,] for the encoder's convolutional subsampling",
        "remove very short utterances, from the validation and test sets too",
        in_toolkit={
            "ESPnet": "raise --min_wav_duration",
            "WeNet": "raise min_length under filter_conf",
            "icefall": "filter the cuts by duration, as remove_short_and_long_utt does",
        },
    ),
    Signature(
        "ctc-target-too-long",
        ["samples got nan grad. These were ignored for CTC loss", "All samples in this mini-batch got nan grad"],
        "transcripts have more tokens than their audio has frames after subsampling, so their CTC loss is infinite",
        _MORE_FRAMES,
        role=MessageRole.CAUTION,
        effect="those utterances do not train the CTC branch",
    ),
    Signature(
        "vocabulary-size",
        [
            _TOO_HIGH,
            "Vocabulary size is smaller than required_chars. {asked:n} vs {least:n}",
        ],
        "the BPE vocabulary size[, {asked},] does not suit the text[, which is too small for more than {most} pieces]"
        "[, which has {least} different characters]",
        "change the vocabulary size[: lower it to at most {most}][: raise it to at least {least}], or use characters",
        in_toolkit={
            "ESPnet": "it is --nbpe",
            "WeNet": "it is nbpe in run.sh",
            "icefall": "it is vocab_sizes in prepare.sh",
        },
    ),
    Signature(
        "pipe-in-sound-table",
        ["Error opening {entry:t}|': System error", "Error opening '{program}': System error"],
        "wav.scp holds pipe commands[, such as {entry}], which soundfile takes for file names",
        "write the audio to files first, and list those in wav.scp",
        in_toolkit={"ESPnet": "the stage of asr.sh that runs format_wav_scp.sh does that"},
        when=lambda fields: "entry" in fields or DECODER.fullmatch(fields.get("program", "")),
        hides=["audio-missing"],
    ),
    Signature(
        "channels-mixed",
        [
            "expand(torch.{}[{:n}, 2]}}, size=[{:n}])",
            "The expanded size of the tensor (2) must match the existing size",
            "Tensors must have same number of dimensions: got 2 and 3",
            "only one channel is supported",
            "Expect 1 channel. Given",
        ],
        "some audio is stereo where mono is expected, so it cannot be batched with the rest",
        "mix it down to one channel (sox FILE -c 1)",
        in_toolkit={"ESPnet": "collect the statistics again after that"},
        commands=[check_command("lists the files")],
        caught_by="audio-channels",
        needs=["espnet", "lhotse", "pad_list"],
    ),
    Signature(
        "ctc-loss-infinite",
        ["ctc_loss=inf", "loss_ctc=inf", "loss_ctc inf", "ctc_loss: inf", "loss_ctc: inf", "ctc loss:inf"],
        "the CTC loss is infinite: an utterance has more tokens than frames after subsampling, so it is too short for "
        "its transcript",
        f"{_MORE_FRAMES}. CTC needs a frame for each token, and one more between equal neighbours",
        effect="such a batch gives no usable gradient, and the averaged loss is meaningless",
    ),
    Signature(
        "bpe-text-empty",
        ["[!sentences_.empty()]", _TOO_HIGH],
        "the text for training the BPE model is empty, or nearly so[: it allows only {most} pieces]",
        "look at the transcript file that SentencePiece was given, and mend the step that writes it; lowering the "
        "vocabulary size is no cure. SentencePiece also skips lines of more than 4192 bytes",
        when=lambda fields: float(fields.get("most", 0)) < _FEWEST_REAL_PIECES,
        hides=["vocabulary-size"],
    ),
    Signature(
        "checkpoint-mismatch",
        ["size mismatch for {part}: copying a param {:t}Size([{saved:t}]) from checkpoint, {:t}Size([{built:t}])"],
        "the checkpoint is of another model than the config describes[: {part} has the size {saved} there, and "
        "{built} here]",
        [
            PossibleCause(
                "the list of tokens or speakers has changed since the checkpoint was saved",
                "only embeddings and output layers differ",
                "use the checkpoint's own list, or leave those layers out when you load it",
            ),
            PossibleCause(
                "the config is of another architecture or feature dimension",
                "other layers differ too",
                "use the config that was saved with the checkpoint, or train in a new directory",
            ),
        ],
    ),
]
