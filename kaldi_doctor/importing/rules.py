"""The rules of `import`. A row can also be left out under any rule for which `check` would give an error."""

from kaldi_doctor.core.rules import Rule

LEFT_OUT = "these rows are not in the directory"

ROW_MALFORMED = Rule(
    "row-malformed",
    "warning",
    "A row of a manifest has the wrong number of cells, is not a JSON object, or holds something other than text.",
    effect=LEFT_OUT,
    advice="mend the rows; in CSV, a cell that holds the delimiter needs quotation marks around it",
)
ROW_NO_AUDIO = Rule(
    "row-no-audio",
    "warning",
    "The audio cell of a manifest's row is empty, or cannot be the name of a file.",
    effect=LEFT_OUT,
    advice="give each row the path of its audio file",
)
ROW_NO_TEXT = Rule(
    "row-no-text",
    "warning",
    "A row of a manifest has no transcript.",
    effect=LEFT_OUT,
    advice="transcribe them, or pass --no-text to keep them",
)
ROW_BAD_TIME = Rule(
    "row-bad-time",
    "warning",
    "The start, end or duration of a manifest's row is not a time, or one end of its segment is unknown. "
    "Level tables reads no lengths from the audio.",
    effect=LEFT_OUT,
    advice="give each row a start, and an end or a duration, such as 63.25 or 1:03.25",
)
ROW_REPEATED = Rule(
    "row-repeated",
    "note",
    "A row of a manifest repeats an earlier one.",
    effect="only the first is in the directory",
    advice="nothing, unless the rows were meant to name different audio",
)
ROWS_CONFLICT = Rule(
    "rows-conflict",
    "warning",
    "Rows of a manifest give different transcripts for the same audio.",
    effect=LEFT_OUT,
    advice="delete the wrong rows; if the rows are parts of one file, name their times with --start-column",
)
ID_REUSED = Rule(
    "id-reused",
    "warning",
    "Rows of a manifest have the same id and different audio.",
    effect="all are kept, and each id gets a suffix",
    advice="give each row its own id, or pass --id-column none to make ids from the paths",
)
SPEAKER_UNKNOWN = Rule(
    "speaker-unknown",
    "note",
    "A manifest names no speaker for some or all of its rows.",
    effect="each of these utterances is its own speaker, so features are normalised for each utterance",
    advice="if a column holds the speakers, name it with --speaker-column",
)
TITLE_SKIPPED = Rule(
    "title-skipped",
    "note",
    "A manifest has lines above its header.",
    effect="they are not taken as rows",
    advice="if they are rows, move the header to the top",
)
AUDIO_NOT_FOUND = Rule(
    "audio-not-found",
    "warning",
    "At level tables, import looked for a few of the audio files and found none.",
    effect="wav.scp may point at the wrong folder",
    advice="pass --audio-dir with the folder in which the manifest's paths start",
)
IMPORT_REFUSED = Rule(
    "import-refused",
    "error",
    "import would leave out more rows than --max-loss allows, or the directory would have an error.",
    effect="nothing was written",
    advice="mend the faults listed with it; if the loss is intended, pass --max-loss 1",
)

RULES = [
    ROW_MALFORMED,
    ROW_NO_AUDIO,
    ROW_NO_TEXT,
    ROW_BAD_TIME,
    ROW_REPEATED,
    ROWS_CONFLICT,
    ID_REUSED,
    SPEAKER_UNKNOWN,
    TITLE_SKIPPED,
    AUDIO_NOT_FOUND,
    IMPORT_REFUSED,
]
