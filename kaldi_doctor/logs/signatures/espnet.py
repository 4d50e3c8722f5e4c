"""ESPnet's data loading and samplers."""

from kaldi_doctor.logs.command_templates import check_command, fix_command
from kaldi_doctor.logs.signature import MessageRole, Signature

_BATCHES = "`kaldi-doctor batches espnet {dir}`"

SIGNATURES = [
    Signature(
        "espnet-keys-differ",
        [
            "is not sorted or not having same keys at L{line:n}",
            "not sorted or not having the same keys at L{line:n}",
            'The keys are mismatch at {line:n}th line between "{table}" and "{other}"',
            "Error: Keys are mismatched",
            "Error: The keys are mismatch at",
            "Error: {id} is not found in the files",
            "keys are mismatched between {table} != {other}",
            "Error: The keys are mismatched",
        ],
        "the input tables (wav.scp, text or the shape files) do not hold the same utterance ids in the same sorted "
        "order[, from line {line}][: {id} is missing][: {table} differs from {other}]",
        "give all tables the same ids in the same order, then collect the statistics again",
        commands=[fix_command("sorts the tables and keeps the ids that all of them have")],
        caught_by="ids-missing",
    ),
    Signature(
        "espnet-batch-below-world-size",
        ["must be equal or more than world_size: {size:n} < {ranks:n}"],
        "a batch[ of {size}] is smaller than the number of GPUs[, {ranks}] (world_size), among which every batch is "
        "split; the validation set counts too",
        f"raise batch_size or valid_batch_size, use fewer GPUs, or add utterances to a tiny set; {_BATCHES} finds it",
        caught_by="espnet-batch-below-world-size",
    ),
    Signature(
        "espnet-folded-leftover",
        ["IndexError: list index out of range"],
        "the folded sampler cannot spread its last short batch over the earlier ones: the set is too small for this "
        "batch size and number of GPUs",
        f"lower batch_size, use fewer GPUs or add utterances; {_BATCHES} tests the change",
        caught_by="espnet-folded-leftover",
        needs=["folded_batch_sampler.py"],
    ),
    Signature(
        "espnet-set-empty",
        ["Error: 0 lines found: {table}", "Error: {table} has no samples", "Error: 0 batches", "Error: No iteration"],
        "a set is empty[ ({table})]: every utterance was filtered out, as by --min_wav_duration and --max_wav_duration "
        "(0.1 to 20 s), a wrong --fs or empty transcripts",
        f"widen those limits or segment long recordings, and rerun from the filtering stage; {_BATCHES} counts them",
        caught_by="loader-split-empty",
    ),
    Signature(
        "too-short-for-subsampling",
        [
            "TooShortUttError: has {frames:n} frames and is too short for subsampling",
            "Kernel size can't be greater than actual input size",
            "assert torch.all(x_lens > 0) AssertionError",
        ],
        "an utterance is too short[, {frames} frames,] for the encoder's convolutional subsampling",
        "remove very short utterances: raise --min_wav_duration in ESPnet, filter the cuts by duration in icefall, or "
        "use `kaldi-doctor filter`; the validation set needs it too",
        caught_by="loader-filters-examples",
    ),
    Signature(
        "espnet-short-in-decoding",
        ["Utterance {id} has {:n} frames and is too short for subsampling"],
        "some utterances are too short to decode, and get an empty hypothesis",
        "remove or pad them",
        role=MessageRole.CAUTION,
        effect="their words count as deletions",
    ),
    Signature(
        "ctc-target-too-long",
        ["samples got nan grad. These were ignored for CTC loss", "All samples in this mini-batch got nan grad"],
        "transcripts have more tokens than their audio has frames after subsampling, so their CTC loss is infinite",
        "remove or correct those utterances, or use larger tokens or less subsampling",
        commands=[check_command("lists transcripts that are too long for their audio")],
        role=MessageRole.CAUTION,
        effect="those utterances do not train the CTC branch",
        caught_by="too-many-words",
    ),
    Signature(
        "vocabulary-size",
        [
            "Vocabulary size too high ({asked:n}). Please set it to a value <= {most:n}",
            "Vocabulary size is smaller than required_chars. {asked:n} vs {least:n}",
        ],
        "the BPE vocabulary size[, {asked},] does not suit the text[, which is too small for more than {most} pieces]"
        "[, which has {least} different characters]",
        "change --nbpe or vocab_size[: lower it to at most {most}][: raise it to at least {least}], or use characters",
    ),
    Signature(
        "pipe-in-sound-table",
        ["Error opening {entry:t}|': System error"],
        "wav.scp holds pipe commands[, such as {entry}], which soundfile takes for file names",
        "convert them to audio files first, with ESPnet's format_wav_scp.sh stage",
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
        "mix it down to one channel (sox FILE -c 1), and collect the statistics again",
        commands=[check_command("lists the files")],
        caught_by="audio-channels",
        needs=["espnet", "lhotse", "pad_list"],
    ),
    Signature(
        "espnet-example-unreadable",
        ["Error happened with path={table}, type={}, id={id}"],
        "an example[, {id},] could not be loaded[ from {table}]: the id is missing there, or its file is unreadable",
        "repair or remove the example, then collect the statistics again",
        commands=[check_command("finds it", "--level full")],
        role=MessageRole.SYMPTOM,
        caught_by="ids-missing",
    ),
]
