"""The errors that only follow from others."""

from kaldi_doctor.logs.command_templates import check_command
from kaldi_doctor.logs.signature import MessageRole, Signature

SIGNATURES = [
    Signature(
        "empty-input",
        [
            "Failed to read token [started at file position",
            "failed to read token at file position",
            "Error detected closing background reader",
            "FstHeader::Read: Bad FST header",
            "Error reading FST from",
            "Fst::Read: Unexpected end of file",
            "Fst::Read: Read failed",
            "Could not read fst from standard input",
            "Reading FST: error reading FST header",
        ],
        "a program got empty or cut-off input, so the program or step that should have written it failed; the cause is "
        "not in the text given",
        "run `kaldi-doctor explain` on the whole log, or on the experiment directory",
        role=MessageRole.KNOCK_ON,
        advises_other_logs=True,
    ),
    Signature(
        "write-failed",
        [
            "Error writing compressed matrix to stream",
            "Failed to write matrix to stream",
            "Failed to write vector to stream",
            "Write failure in Write",
            "Error in TableWriter::Write",
            "Error closing TableWriter",
            "Write failed or stream close failed",
            "Error writing to standard output",
            "BrokenPipeError",
            "Fst write failed:",
            "Fst::Write: Write failed:",
        ],
        "a write failed: the disk is full, or the program reading the pipe had died",
        "check the free space and quota with df -h, then look for an earlier error or a killed process",
        role=MessageRole.KNOCK_ON,
    ),
    Signature(
        "read-failed",
        [
            "Failed to load object from",
            "Could not get item for key",
            "Error constructing TableReader",
            "Error opening RandomAccessTableReader",
            "TableReader: error detected closing archive",
            "TableReader: reading script file failed",
            "Error closing RandomAccessTableReader",
            "failure detected in destructor",
        ],
        "a table or one of its entries could not be read, and the text given does not say why",
        "find the entry that cannot be read",
        commands=[check_command("tries every entry", "--level full")],
        role=MessageRole.KNOCK_ON,
    ),
    Signature(
        "command-failed",
        [
            "Exception: Command exited with status {:n}: {program}",
            "- ERROR ] Command exited with status {:n}: {program}",
            "ProcessRaisedException:",
            "ChildFailedError:",
            "Error: Caught {} in DataLoader worker",
            "CalledProcessError:",
        ],
        "a command[, {program},] failed, and its own error is not in the text given",
        "run `kaldi-doctor explain` on the experiment directory, which holds that command's log",
        role=MessageRole.KNOCK_ON,
        advises_other_logs=True,
    ),
]
