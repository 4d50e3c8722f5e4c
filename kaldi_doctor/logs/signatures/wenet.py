"""WeNet and WeSpeaker. Their checks are mostly bare assertions, so the statement in the traceback is the message."""

from kaldi_doctor.logs.command_templates import check_command
from kaldi_doctor.logs.phrases import PossibleCause
from kaldi_doctor.logs.signature import MessageRole, Signature

_LIST_MAKERS = ["make_raw_list.py", "make_shard_list.py"]

SIGNATURES = [
    Signature(
        "wenet-line-malformed",
        ["assert len(arr) == 2", "assert len(arr) == 4"],
        "a line of wav.scp or segments has the wrong number of fields: WeNet takes no pipe command, path with a space "
        "or blank line",
        "give wav.scp exactly an id and a file on each line, writing the output of pipes to files first; segments "
        "needs exactly four fields",
        commands=[check_command("gives the lines")],
        needs=_LIST_MAKERS,
        caught_by=("entry-unsupported", "blank-line", "field-count"),
    ),
    Signature(
        "wenet-id-missing",
        ["assert key in {table}_table"],
        "an id of text or utt2spk is missing from wav.scp or segments",
        "give all tables the same ids; look for a header row, a byte-order mark or a suffix such as .wav",
        commands=[check_command("names the ids")],
        caught_by=("ids-unused", "ids-differ"),
        needs=_LIST_MAKERS,
    ),
    Signature(
        "wenet-audio-extension",
        ["assert suffix in AUDIO_FORMAT_SETS"],
        "an entry of wav.scp has an extension that the shard writer does not accept",
        "rename or convert the files so that each ends in .wav, .flac, .mp3, .m4a, .ogg, .opus or .wma, in lower case; "
        ".WAV is refused",
        effect="the shard is cut short at that entry",
    ),
    Signature(
        "wenet-units-malformed",
        ["in read_symbol_table assert len(arr) == 2"],
        "a line of the token list (units.txt or lang_char.txt) is not a token and a number: it is blank, or its token "
        "is white space such as U+3000",
        "find it with `awk 'NF != 2' FILE`, or by its number if the space is not ASCII. Remove such spaces from the "
        "transcripts, and make the list again",
        hides=["wenet-line-malformed"],
    ),
    Signature(
        "wenet-validation-empty",
        ["ZeroDivisionError"],
        "the validation set gave no batch",
        [
            PossibleCause(
                "its audio or shards cannot be read, or --data_type does not match the list",
                "warnings stand above the traceback",
                "mend what they name",
            ),
            PossibleCause(
                "the list is empty, or the filter removes every utterance",
                "there are no warnings",
                "count the lines of the --cv_data list, and compare its lengths with filter_conf",
            ),
        ],
        role=MessageRole.SYMPTOM,
        needs=["sum(total_acc) / len(total_acc)"],
    ),
    Signature(
        "wenet-config-incomplete",
        ["KeyError: 'shuffle_size'", "KeyError: 'sort_size'", "assert 'batch_size' in batch_conf"],
        "the config lacks a size that WeNet's dataset needs",
        "under dataset_conf, give shuffle_conf a shuffle_size, sort_conf a sort_size and batch_conf a batch_size",
        caught_by="wenet-config-key-missing",
    ),
    Signature(
        "wenet-data-type",
        ['Failed to open {{"key"', "fn=parse_json, input_col"],
        "the data list is not of the kind that --data_type says, or one of its lines is not JSON",
        "use --data_type raw for a list of JSON lines, and --data_type shard for a list of tar files",
        effect="these lines are skipped with a warning, and training goes on without them",
        hides=["wenet-input-skipped", "manifest-not-json"],
    ),
    Signature(
        "wenet-input-skipped",
        [
            "WARNING Failed to read {id}",
            "WARNING Failed to open {id}",
            "WARNING:root:Failed to read {id}",
            "WARNING:root:Failed to open {id}",
            "In tar_file_and_group: {:t} when processing {id}",
            "WARNING error to parse {id}",
        ],
        "audio files or shards cannot be read[, such as {id}]: they are missing or damaged, or torchaudio lacks their "
        "format",
        "load one with torchaudio.load() or `tar tf` from the recipe's directory to see why; then correct the paths, "
        "or make the list or the shards again",
        effect="they are skipped with a warning, and training goes on without them",
    ),
    Signature(
        "wenet-utterance-too-long",
        [
            "assert offset + size <= self.max_len",
            "assert offset + size < self.max_len",
            "assert offset + x.size(1) < self.max_len",
        ],
        "an utterance or a stream is longer than the positional encoding, by default 5,000 frames after subsampling, "
        "or about 200 s",
        "cut long audio into segments; in training, lower max_length under filter_conf",
    ),
    Signature(
        "wespeaker-audio-empty",
        ["repeat_factor = chunk_len // data_len + 1"],
        "an utterance has no samples or frames, so no chunk can be cut from it",
        "remove the empty audio, and any utterance whose VAD segments are empty",
        commands=[check_command("lists empty audio")],
        needs=["ZeroDivisionError"],
    ),
    Signature(
        "wespeaker-speaker-unknown",
        ["index -1 is out of bounds for dimension 1"],
        "an utterance of the data list has a speaker that the utt2spk given as --train_label lacks",
        "make the list and the shards again from that utt2spk",
        needs=["one_hot.scatter_"],
    ),
]
