"""ESPnet's data loading and samplers."""

from kaldi_doctor.logs.command_templates import check_command, fix_command
from kaldi_doctor.logs.phrases import PossibleCause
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
        caught_by=("ids-missing", "unsorted"),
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
        "a set is empty[ ({table})]: no utterance is left in it",
        "count the lines of wav.scp and text, and see at which stage they go missing",
        in_toolkit={
            "ESPnet": "asr.sh drops empty transcripts and audio outside --min_wav_duration and --max_wav_duration (0.1 "
            "to 20 s, measured at --fs). Widen those limits or segment long recordings, and run it again from the "
            f"filtering stage; {_BATCHES} counts them",
            "FunASR": "delete the shape files, which an earlier run may have left empty, and check the ids and audio "
            "paths in wav.scp and text",
        },
        caught_by="loader-split-empty",
        caught_when=lambda fields: fields.get("toolkit") != "FunASR",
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
        "espnet-example-unreadable",
        ["Error happened with path={table}, type={}, id={id}"],
        "an example[, {id},] could not be loaded[ from {table}]",
        [
            PossibleCause(
                "the table lacks the id",
                "the exception below is a KeyError",
                "give all tables the same ids, and collect the statistics again",
                "ids-missing",
            ),
            PossibleCause(
                "its file or value cannot be read",
                "it is another exception",
                "repair or remove the example, and collect the statistics again",
            ),
        ],
        commands=[check_command("finds it", "--level full")],
        role=MessageRole.SYMPTOM,
    ),
]
