"""The rules that more than one toolkit raises."""

from kaldi_doctor.core.rules import Rule

LOADER_FILE_MISSING = Rule(
    "loader-file-missing",
    "error",
    "A file that the toolkit's loader opens does not exist.",
    effect="the toolkit stops when it opens the file",
    advice="make the file, or correct the option or the line that names it",
)
MALFORMED = Rule(
    "loader-line-malformed",
    "error",
    "A line of a manifest, list or shape file is not in the form that the toolkit reads.",
    effect="the toolkit raises an exception when it reaches the line",
    advice="correct or delete the line",
)
FILTERED = Rule(
    "loader-filters-examples",
    "error",
    "The toolkit's filters remove examples that are too long, too short or incomplete.",
    effect="the toolkit leaves them out without saying so",
    advice="widen the limit, or remove the examples yourself so that the loss is deliberate",
)
DROPPED = Rule(
    "sampler-drops-examples",
    "error",
    "Some examples pass the toolkit's filters, but its sampler puts them in no batch.",
    effect="the model never sees them, and the toolkit does not say so",
    advice="keep the last batch",
)
EMPTY_SPLIT = Rule(
    "loader-split-empty",
    "error",
    "A training or validation set has no examples by the time the loader is built.",
    effect="the loader yields nothing",
    advice="give the set some examples that pass the filters",
)
UNPAIRED = Rule(
    "parallel-counts-differ",
    "error",
    "The source and target of a parallel corpus hold different numbers of lines.",
    effect="lines are paired by position, so every pair after the extra or missing line is wrong",
    advice="make both files again from the same list of examples",
)
AUDIO_UNUSABLE = Rule(
    "loader-audio-unusable",
    "error",
    "A manifest names audio that the toolkit cannot load.",
    effect="the toolkit stops, or trains on zeros or on another example instead",
    advice="correct the paths, restore the files, or delete the lines",
)
MUCH_PADDING = Rule(
    "batches-mostly-padding",
    "note",
    "A large share of the batches is padding.",
    effect="that share of the memory and computation is wasted",
    advice="use a sampler that sorts by length",
)
NOT_CHECKED = Rule(
    "batches-not-checked",
    "note",
    "A part of the toolkit's input was not examined.",
    effect="the forecast does not cover it",
    advice="pass the option that says where it is",
)

WRONG_ENCODING = Rule(
    "loader-wrong-encoding",
    "error",
    "A manifest or list is not text in the encoding that the toolkit reads.",
    effect="the toolkit stops at the first such line, or reads nonsense",
    advice="convert the file to that encoding, for example with iconv",
)
CTC_TOO_FEW_FRAMES = Rule(
    "ctc-too-few-frames",
    "warning",
    "After the encoder's subsampling, an utterance has fewer frames than CTC needs for its labels.",
    effect="their CTC loss is infinite and is taken for zero, so only the other losses learn from them",
    advice="correct or remove them if the transcript does not fit the audio; else use larger tokens or subsample less",
)
BATCH_TOO_SHORT = Rule(
    "batch-too-short",
    "error",
    "Some audio is too short for the feature extraction or for the encoder's first convolutions.",
    effect="the toolkit raises an exception at that batch",
    advice="raise the toolkit's lower limit on the length, or remove the utterances",
)
AUDIO_MIXED = Rule(
    "loader-audio-mixed",
    "error",
    "The audio files of one set differ in their channels or sampling rate, and the toolkit needs them alike.",
    effect="the toolkit raises an exception when it loads or pads them",
    advice="convert the odd files, or remove them",
)
CONVERSION_FAILS = Rule(
    "loader-conversion-fails",
    "error",
    "The toolkit's own program for converting a data directory stops at a line of its tables.",
    effect="the conversion raises an exception, so there is nothing to train on",
    advice="correct or delete the line",
)

COMMON_RULES = (
    LOADER_FILE_MISSING,
    MALFORMED,
    FILTERED,
    DROPPED,
    EMPTY_SPLIT,
    UNPAIRED,
    AUDIO_UNUSABLE,
    MUCH_PADDING,
    NOT_CHECKED,
    WRONG_ENCODING,
    CTC_TOO_FEW_FRAMES,
    BATCH_TOO_SHORT,
    AUDIO_MIXED,
    CONVERSION_FAILS,
)
