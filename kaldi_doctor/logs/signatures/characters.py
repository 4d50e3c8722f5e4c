"""Line endings, encodings and forbidden characters in text files."""

from kaldi_doctor.logs.command_templates import check_command, fix_command
from kaldi_doctor.logs.phrases import PossibleCause
from kaldi_doctor.logs.signature import Signature
from kaldi_doctor.logs.signatures.tables import STOPS

_WHERE = ["text file '{table}' contains disallowed", "ERROR validating dictionary directory {dir} (see"]

SIGNATURES = [
    Signature(
        "windows-line-endings",
        [
            "The line for utterance {id} contains CR (0x0D) character",
            "{table} contains Carriage Return (^M) characters",
        ],
        "a file[, {table},] has Windows (CRLF) line endings, so each line ends in a carriage return",
        "strip the carriage returns with dos2unix or `sed -i 's/\\r$//'`",
        commands=[fix_command("converts all tables")],
        caught_by="crlf",
        details=_WHERE,
        hides=["odd-space", "program-missing", "dictionary-invalid", "file-missing"],
    ),
    Signature(
        "script-line-endings",
        ["$'\\r': command not found", "^M: bad interpreter", "\\r': No such file", "unexpected token `$'{}\\r''"],
        "a script or shell config has Windows (CRLF) line endings, so each line ends in a carriage return",
        "convert the scripts, path.sh and cmd.sh with dos2unix or `sed -i 's/\\r$//'`. If Git made them so, set "
        "core.autocrlf to false and check them out again",
        hides=["program-missing", "file-missing"],
    ),
    Signature(
        "odd-space",
        [
            "The line for utterance {id} contains disallowed Unicode whitespaces",
            "disallowed UTF-8 whitespace character",
        ],
        "a text[, {table},] holds Unicode whitespace other than the plain space and tab, such as a no-break space "
        "(U+00A0) or a full-width ideographic space (U+3000)[, first in {id}]",
        "replace them with plain spaces",
        commands=[fix_command("does that")],
        effect=STOPS,
        caught_by="odd-space",
        details=_WHERE,
        hides=["dictionary-invalid"],
    ),
    Signature(
        "no-final-newline",
        [": file {table} has invalid newline", "file {table} has invalid newline at", ") has invalid newline"],
        "the last line of a table[, {table},] does not end in a newline",
        "append a newline (`echo >> FILE`)",
        commands=[fix_command("does that")],
        effect=STOPS,
        caught_by="no-final-newline",
        hides=["odd-space"],
    ),
    Signature(
        "non-printable",
        ["text contains {lines:n} lines with non-printable characters"],
        "text has[ {lines}] lines that the validator calls non-printable",
        [
            PossibleCause(
                "the text is valid UTF-8 with letters outside ASCII, and the machine lacks the validator's locale",
                "`check` finds no fault in text",
                "install the locale (locale-gen en_US.UTF-8), or pass --non-print to validate_data_dir.sh",
            ),
            PossibleCause(
                "the text holds control characters, or is not UTF-8",
                "`check` names such lines",
                "remove the characters, or convert the file",
                ("non-printable", "not-utf8"),
            ),
        ],
        commands=[check_command("tells which case it is")],
        effect=STOPS,
    ),
    Signature(
        "wrong-encoding",
        [
            "UnicodeDecodeError: '{codec}' codec can't decode byte {byte} in position",
            "UnicodeDecodeError: ",
            "Malformed UTF-8 character",
            "does not map to Unicode at",
        ],
        "a text file is not in the encoding that its reader expects[, {codec}][ (byte {byte})]",
        [
            PossibleCause(
                "the file was saved as GBK, Latin-1, cp949 or UTF-16, and not as UTF-8",
                "`file FILE` names such an encoding",
                "convert it with iconv, or a data directory with `kaldi-doctor fix {dir} --text-encoding NAME`",
                when=lambda fields: fields.get("codec", "utf").startswith("utf"),
            ),
            PossibleCause(
                "the file is UTF-8, and Python reads it in the encoding of the locale",
                "`file FILE` says UTF-8",
                "set PYTHONUTF8=1, or open the file with encoding='utf-8'",
                when=lambda fields: not fields.get("codec", "").startswith("utf"),
            ),
            PossibleCause(
                "a binary file, such as an archive or a model, is read as text",
                "`file FILE` says data or names a compressed format",
                "pass the text file that the program expects",
                when=lambda fields: fields.get("codec", "utf").startswith("utf"),
            ),
        ],
    ),
    Signature(
        "reserved-word",
        ["Error: in {dir}, text contains illegal symbol {word}"],
        "a transcript holds a reserved symbol[, {word}]; <s>, </s> and #0 belong to the language model",
        "remove it from {dir}/text",
        commands=[check_command("gives the lines")],
        effect=STOPS,
        caught_by="reserved-word",
    ),
]
