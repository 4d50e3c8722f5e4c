"""Archives that are missing, damaged, or named in a way that Kaldi cannot read."""

import re

from kaldi_doctor.logs.command_templates import check_command
from kaldi_doctor.logs.phrases import PossibleCause
from kaldi_doctor.logs.signature import MessageRole, Signature
from kaldi_doctor.logs.signatures.features import EXTRACT_AGAIN
from kaldi_doctor.logs.template import Fields

_WHERE = ["Failed to load object from {path}", "Object read failed, reading archive {path}"]
_KEY_FOR_MATRIX = 'Expected "[", got "{key}" File position at start is 0,'


def _has_offset(fields: Fields) -> bool:
    return bool(re.search(r":\d+$", fields.get("path", ":1")))


SIGNATURES = [
    Signature(
        "archive-missing",
        ["Failed to open file {path}", "TableReader: failed to open file {path}", "Error opening stream {path}"],
        "an scp file such as feats.scp or cmvn.scp points to an archive that does not exist[, {path}]: it was moved "
        "or deleted, or the directory was copied from another machine",
        f"correct the paths in the scp file, or {EXTRACT_AGAIN}",
        commands=[check_command("lists the missing archives")],
        effect="the job stops, or silently loses the rest of its utterances",
        caught_by=("file-missing", "files-elsewhere"),
        needs=["kaldi-table"],
    ),
    Signature(
        "archive-damaged",
        [
            "Failed to read matrix from stream",
            "Failed to read vector from stream",
            "compressed-matrix.cc:{:n}) Failed to read",
            "expecting CM, CM2 or CM3",
            "Invalid archive file format: expected space after key",
            "Reading Table object, failed reading binary header",
            "gz: unexpected end of file",
            "gz: not in gzip format",
            "gz: invalid compressed data",
        ],
        "an archive or matrix file[, {path},] cannot be read where the program expects an object",
        [
            PossibleCause(
                "the file is truncated or empty, because the disk filled up or the job that wrote it died",
                "the log of that job shows a failure, or `df -h` a full disk",
                "run that step again",
                when=lambda fields: "from_scp" not in fields,
            ),
            PossibleCause(
                "the archive is truncated, because the disk filled up or the job that wrote it was killed",
                "only its last entries fail",
                f"free space, and {EXTRACT_AGAIN}",
                "archive-cut-short",
                when=lambda fields: "from_scp" in fields,
            ),
            PossibleCause(
                "the offsets in the scp file are stale: the archive was written again, as by a data directory of "
                "the same name",
                "the archive is newer than the scp file",
                f"{EXTRACT_AGAIN}, into a folder of their own",
                "offset-wrong",
                when=_has_offset,
            ),
            PossibleCause(
                "the file holds something else than the program reads, such as alignments or text in another layout",
                "its very first object fails",
                "compare the arguments with the program's usage; a matrix in text form stands between square brackets",
                when=lambda fields: "path" not in fields or not _has_offset(fields),
            ),
        ],
        commands=[check_command("lists the damaged entries", "--level full")],
        role=MessageRole.SYMPTOM,
        effect="the job stops, or silently loses the rest of its utterances",
        details=_WHERE,
        clues={"from_scp": ["Failed to load object from"]},
    ),
    Signature(
        "bad-range",
        ["Invalid range specifier", "Could not parse range specifier", "failed to parse range in"],
        "a row or column range in feats.scp[, in {path},] is malformed or lies outside its matrix",
        "correct the ranges, or cut the features again with utils/data/subsegment_data_dir.sh",
        commands=[check_command("lists them")],
        caught_by=("range-outside", "range-malformed"),
        details=_WHERE[:1],
    ),
    Signature(
        "offset-missing",
        [_KEY_FOR_MATRIX],
        "an archive[, {path},] is read from its first byte as if it were one matrix, so Kaldi meets the first "
        "id[, {key},] where the matrix should start. The archive need not be damaged",
        [
            PossibleCause(
                "the entries of the scp file name the archive without a byte offset",
                "its lines end in .ark and not in .ark:NUMBER",
                "write the scp file again, as `copy-feats ark:OLD.ark ark,scp:NEW.ark,feats.scp` does",
                "matrix-format",
                when=lambda fields: "from_scp" in fields or "ended" not in fields,
            ),
            PossibleCause(
                "the archive is named on the command line without its prefix",
                "the command names it bare",
                "write ark:FILE, or scp:FILE for an scp file",
                when=lambda fields: "from_scp" not in fields,
            ),
        ],
        details=_WHERE[:1],
        clues={"from_scp": ["Failed to load object from"], "ended": ["KaldiFatalError"]},
        when=lambda fields: fields.get("key", "").isprintable() and not fields.get("key", "").startswith("RIFF"),
        hides=["archive-damaged"],
    ),
    Signature(
        "archive-of-other-kind",
        ["Expected token {wanted}, got {found} File position", 'Expected "[", got "RIFF'],
        "a table[, at {path},] holds another kind of object than the program reads, such as audio or vectors in "
        "place of matrices[ (it found {found}, and expects {wanted})]",
        "pass the table that the program expects: feats.scp holds matrices, wav.scp audio, and vad.scp and xvector.scp "
        "vectors. copy-feats reads matrices, and copy-vector reads vectors",
        details=_WHERE,
        when=lambda fields: re.fullmatch(r"[FD][MV]|CM[23]?", fields.get("found", "FM")),
        hides=["archive-damaged"],
    ),
    Signature(
        "scp-read-as-archive",
        ["Object read failed, reading archive {path}.scp"],
        "an scp file[, {path}.scp,] is read as an archive, because its name has the prefix ark:",
        "write scp: before it",
        hides=["archive-damaged", "not-wav", "audio-not-downloaded", "audio-header-damaged"],
    ),
    Signature(
        "bad-specifier",
        [
            "Invalid rspecifier {given}",
            "Invalid rspecifier: {given}",
            "invalid wspecifier {given}",
            "Could not initialize output with wspecifier {given}",
        ],
        "a table[, {given},] is named without a valid prefix",
        "write ark:FILE for an archive, ark,t:FILE for one in text form, and scp:FILE for a list of ids and paths. "
        "If the argument is not meant to be a table, compare the order of the arguments with the program's usage",
        when=lambda fields: not re.match(r"(ark|scp)(,\w+)*:", fields.get("given", "")),
    ),
]
