"""Faults that all toolkits on PyTorch share: tokens, subsampling, the CTC loss and checkpoints."""

from kaldi_doctor.logs.command_templates import check_command
from kaldi_doctor.logs.phrases import PossibleCause
from kaldi_doctor.logs.signature import MessageRole, Signature
from kaldi_doctor.logs.signatures.pipes import DECODER
from kaldi_doctor.logs.template import Fields

_FEWEST_REAL_PIECES = 15
"""SentencePiece reserves three pieces and needs one for each character, so real text allows more than this."""
_TOO_HIGH = "Vocabulary size too high ({asked:n}). Please set it to a value <= {most:n}"
_MORE_FRAMES = "remove or correct those utterances, or use larger tokens or less subsampling"


def _has_batches(fields: Fields) -> bool:
    """`batches` knows the encoder's subsampling for these toolkits."""
    return fields.get("toolkit") in ("ESPnet", "WeNet")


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
        caught_by="batch-too-short",
        caught_when=_has_batches,
    ),
    Signature(
        "ctc-target-too-long",
        ["samples got nan grad. These were ignored for CTC loss", "All samples in this mini-batch got nan grad"],
        "transcripts have more tokens than their audio has frames after subsampling, so their CTC loss is infinite",
        _MORE_FRAMES,
        role=MessageRole.CAUTION,
        effect="those utterances do not train the CTC branch",
        caught_by="ctc-too-few-frames",
        caught_when=_has_batches,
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
        caught_by="entry-unsupported",
        caught_when=lambda fields: fields.get("toolkit") in ("ESPnet", "WeNet", "FunASR"),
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
        caught_by="ctc-too-few-frames",
        caught_when=_has_batches,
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
        hides=["checkpoint-of-other-model"],
    ),
    Signature(
        "checkpoint-of-other-model",
        ["Missing key(s) in state_dict:", "Unexpected key(s) in state_dict:"],
        "the checkpoint has other layers than the model that the config and options describe",
        "use the config, options and version of the toolkit that the checkpoint was trained with; to train a changed "
        "model, use a new directory, so that no old checkpoint is resumed",
        needs=["Error(s) in loading state_dict"],
        role=MessageRole.SYMPTOM,
    ),
    Signature(
        "checkpoint-damaged",
        [
            "PytorchStreamReader failed reading zip archive",
            "UnpicklingError: invalid load key",
            "ParseFromArray(serialized.data()",
        ],
        "a checkpoint or model file is cut short, or is not a model at all",
        "look at its size. A few hundred bytes are a Git LFS pointer, which `git lfs pull` replaces. Otherwise "
        "download it again, or resume from the checkpoint before it",
    ),
    Signature(
        "checkpoint-not-weights-only",
        ["UnpicklingError: Weights only load failed"],
        "the checkpoint holds objects other than weights, which PyTorch 2.6 and later refuse by default",
        "update the toolkit. If you trust the file, you can instead pass weights_only=False to torch.load",
    ),
    Signature(
        "label-out-of-range",
        [
            "IndexError: index out of range in self",
            "IndexError: Target {label:n} is out of bounds",
            "t >= 0 && t < n_classes",
            "CUDA error: device-side assert triggered",
        ],
        "an index lies outside a table of the model[ ({label})]",
        [
            PossibleCause(
                "a token or speaker has a number that the model has no room for",
                "the largest number in the list is not below the model's output size",
                "number the list from 0 without gaps, and use the list and BPE model that the model was built for",
            ),
            PossibleCause(
                "something else is out of range, such as the position in a very long input",
                "the numbers fit",
                "run on the CPU or with CUDA_LAUNCH_BLOCKING=1, so that the traceback shows the right place",
            ),
        ],
        role=MessageRole.SYMPTOM,
    ),
    Signature(
        "token-list-invalid",
        ['RuntimeError: Symbol "{token}" is duplicated', "Unknown symbol '{token}' doesn't exist in the token_list"],
        "the token list has a token twice, or lacks the one for unknown words[: {token}]",
        "make the list again. Tags such as <unk> in the transcripts are added a second time, so remove the repeat; "
        "white space outside ASCII gives empty tokens",
    ),
    Signature(
        "layer-input-size",
        ["mat1 and mat2 shapes cannot be multiplied ({shapes:t})"],
        "a layer gets input of another size than it was built for[ ({shapes})]",
        [
            PossibleCause(
                "the features have another dimension than the model's input",
                "the traceback ends in the first layers, such as the subsampling",
                "use the number of mel bins, and the choice of pitch, that the model was built for",
            ),
            PossibleCause(
                "two parts of the config disagree about a size", "it ends in a later layer", "make their sizes equal"
            ),
        ],
        role=MessageRole.SYMPTOM,
    ),
    Signature(
        "gradients-all-invalid",
        ["The gradients at all steps are invalid in this epoch"],
        "no step of an epoch had a finite gradient, so training stopped",
        [
            PossibleCause(
                "the features or their statistics hold NaN, or utterances are too short for their transcripts",
                "it is the first epoch",
                "find and remove those utterances",
            ),
            PossibleCause(
                "training diverged", "it is a later one", "lower the learning rate, or train without mixed precision"
            ),
        ],
        commands=[check_command("reads all the data", "--level full")],
    ),
]
