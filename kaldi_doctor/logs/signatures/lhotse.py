"""Lhotse's manifests, and icefall's training on them."""

from kaldi_doctor.logs.command_templates import check_command, fix_command
from kaldi_doctor.logs.phrases import PossibleCause
from kaldi_doctor.logs.signature import MessageRole, Signature

_LONG_CUT_SECONDS = 40
_VALIDATE = "if they were imported from a Kaldi directory, `kaldi-doctor check` on that lists them"

SIGNATURES = [
    Signature(
        "lhotse-supervision-past-end",
        [
            "Supervision {id}: exceeded the bounds of its corresponding recording",
            "Supervision end time {end:n} is larger than cut end time {length:n}",
            "Supervisions ending after the cut are not supported",
            "Supervisions starting before the cut are not supported",
            "is smaller than the requested offset",
        ],
        "a supervision (segment)[, {id},] lies past the end of its recording or cut[: it ends at {end} s, and the "
        "audio at {length} s]; rounded end times can cause this",
        "trim the supervisions with `lhotse fix` or fix_manifests(), or clip the end times in segments; " + _VALIDATE,
        details=["supervision spans [{:n}, {end:n}]; recording spans [0, {length:n}]"],
    ),
    Signature(
        "lhotse-duration-mismatch",
        [
            "The number of declared samples in the recording diverged",
            "Requested more audio ({wanted:n}s) than available ({found:n}s)",
            "Recording {id}: mismatched declared duration",
            "Features: manifest is inconsistent: declared num_frames",
            ": expected {:n} samples, got",
        ],
        "a recording's duration in the manifest does not match its audio[ ({wanted} s against {found} s)]: the file is "
        "truncated or was changed, or the duration came from a stale or rounded reco2dur or an MP3 header",
        "rebuild the manifest from the audio (delete reco2dur before importing), or raise "
        "lhotse.set_audio_duration_mismatch_tolerance() if the gap is tiny; " + _VALIDATE,
        details=["recording=Recording(id='{id}', sources"],
    ),
    Signature(
        "lhotse-duplicate-ids",
        ["with duplicated IDs", "Duplicated manifest ID: {id}"],
        "a manifest has duplicate ids[, such as {id}], as when sets were combined or file names repeat across folders",
        "make the ids unique, by renaming with a prefix or with modify_ids(), or remove the repeats",
    ),
    Signature(
        "lhotse-recording-missing",
        [
            "Supervision {id} references non-existent recording",
            "No recordings left after fixing the manifests",
            "No supervisions left after fixing the manifests",
        ],
        "supervisions[, such as {id},] name recording ids that are missing from the recording manifest",
        "make the ids match, or drop those supervisions with `lhotse fix`; " + _VALIDATE,
    ),
    Signature(
        "lhotse-zero-duration",
        ["{id}: duration has to be greater than 0", "{id}: duration must be greater than 0"],
        "a recording or supervision[, {id},] is empty: its duration is zero or negative",
        "remove it, or correct its start and end times; " + _VALIDATE,
    ),
    Signature(
        "lhotse-import",
        [
            "The duration file reco2dur does not have the same length",
            "Failed to load more than 20% utterances of the dataset",
            "ValueError: Empty ref. text in",
            "feats.scp not aligned",
        ],
        "the Kaldi directory cannot be imported: reco2dur is stale, a transcript is empty, or much audio is unreadable",
        "repair the Kaldi directory, and import it again",
        commands=[check_command("tells which fault it has"), fix_command("repairs the tables")],
        role=MessageRole.SYMPTOM,
    ),
    Signature(
        "lhotse-import-id-missing",
        ["KeyError: {id}"],
        "an id[, {id},] was not found in text, utt2spk or wav.scp",
        [
            PossibleCause("a table lacks the id", "`check` names it", "give all tables the same ids", "ids-missing"),
            PossibleCause(
                "a tab follows the id in text, and the import splits only at a space",
                "`cat -A text` shows ^I there",
                "replace the tabs with spaces",
            ),
        ],
        commands=[check_command("names missing ids"), fix_command("keeps the ids that all tables have")],
        needs=["in load_kaldi_data_dir"],
    ),
    Signature(
        "table-line-incomplete",
        ["dictionary update sequence element #{index:n} has length {:n}; 2 is required", "values to unpack (expected"],
        "a line of a Kaldi table[ (index {index}, counted from 0)] is blank or has the wrong number of fields, such as "
        "an id with an empty transcript",
        "complete or remove the line",
        commands=[check_command("gives the line")],
        needs=["load_kaldi_", "kaldiio", "read_2column", "format_wav_scp"],
    ),
    Signature(
        "lhotse-features-missing",
        [
            "must have either Features or Recording attached",
            "Failed to read features",
            "Something went wrong in decompression",
            "Length of string was too short",
        ],
        "the cuts' stored features are missing or damaged, as after an interrupted or repeated extraction",
        "delete the feature files and their cut manifest, and compute both again",
    ),
    Signature(
        "lhotse-too-few-cuts",
        ["The number of buckets ({buckets:n}) must be smaller than or equal to the number of cuts ({cuts:n})"],
        "the set has fewer cuts[ ({cuts})] than the sampler has buckets[ ({buckets})]",
        "lower --num-buckets, or check whether the duration filter removes nearly everything",
        caught_by="lhotse-buckets-refused",
    ),
    Signature(
        "lhotse-manifest-empty",
        ["Cannot split iterable into more chunks ({jobs:n}) than its number of items {cuts:n}"],
        "the manifest has fewer cuts[ ({cuts})] than there are jobs[ ({jobs})]",
        "if it has none, preparation found no audio: check the corpus's path and that it is unpacked, delete the "
        "manifests, and prepare them again. Otherwise use fewer jobs",
    ),
    Signature(
        "lhotse-features-moved",
        ["No such file or directory: '{path}.lca'"],
        "a cut manifest names a feature file that does not exist[, {path}.lca]: it holds the path as it was when the "
        "features were computed",
        "run from the directory in which they were computed, link the old path to the new place, or use "
        "with_features_path_prefix()",
        hides=["file-missing"],
    ),
    Signature(
        "icefall-cut-too-long",
        ["Failing criterion: single_longest_cut (={seconds:n})"],
        "one very long cut[, of {seconds} s,] runs the GPU out of memory, whatever max_duration is",
        "filter out long cuts (remove_short_and_long_utt), or split them with trim_to_supervisions()",
        when=lambda fields: float(fields["seconds"]) > _LONG_CUT_SECONDS,
        hides=["gpu-memory"],
    ),
    Signature(
        "icefall-supervisions-per-cut",
        ["assert x.size(0) == x_lens.size(0) == y.dim0", "has {:n} supervisions"],
        "some cuts do not have exactly one supervision, as when whole recordings were imported with their segments",
        "apply trim_to_supervisions(keep_overlapping=False) to the cuts before computing features",
        needs=["AssertionError", "ValueError"],
    ),
    Signature(
        "icefall-too-many-tokens",
        ["assert T >= S", "Pruned loss is too large", "Some of the losses are inf"],
        "a transcript has more tokens than its audio has frames after subsampling: the utterance is too short for its "
        "text, or the two do not match",
        "filter out cuts with fewer frames than tokens (remove_short_and_long_utt)",
        needs=["AssertionError", "ValueError", "RuntimeError"],
    ),
    Signature(
        "icefall-cuts-excluded",
        ["Exclude cut with ID {id} from training"],
        "cuts were excluded from training as too short, too long, or having more tokens than frames[, such as {id}]",
        "if they are many, segment the long recordings, or widen the limits in remove_short_and_long_utt",
        role=MessageRole.CAUTION,
        effect="the model is trained on less data",
    ),
    Signature(
        "icefall-set-empty",
        ["ZeroDivisionError"],
        "an epoch had no frames: the set is empty after filtering, or too small to fill one batch with --drop-last",
        "lower --max-duration and --num-buckets, pass --drop-last false, and check the duration filter",
        needs=['tot_loss["frames"]'],
    ),
]
