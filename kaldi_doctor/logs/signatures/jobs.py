"""Failures of the machine and the job around the data, and the errors that only follow from others."""

import re

from kaldi_doctor.logs.command_templates import check_command
from kaldi_doctor.logs.signature import MessageRole, Signature
from kaldi_doctor.logs.template import Fields
from kaldi_doctor.tables.schema import KNOWN

_KILLED = [
    "Ended (code 137)",
    "; signal 9)",
    "with status 137",
    "return status 35072",
    "{before:t} Killed",
    "oom-kill",
    "oom_kill",
    "Out of memory: Kill",
    "Exceeded job memory limit",
    "killed by signal: Killed",
    "with signal SIGKILL",
    "Signal 9 (SIGKILL)",
]
_MAKERS = {
    **{re.escape(name): spec.maker for name, spec in KNOWN.items() if spec.maker},
    r"spk2utt": "utils/utt2spk_to_spk2utt.pl",
    r"oov\.(int|txt)|L(_disambig)?\.fst|topo|words\.txt|phones/\w+\.(int|csl|txt)": "utils/prepare_lang.sh",
    r"G\.fst": "utils/format_lm.sh",
    r"HCLG\.fst": "utils/mkgraph.sh",
    r"ivector_online\.scp|ivector_period": "steps/online/nnet2/extract_ivectors_online.sh",
    r"configs/(vars|\w+\.config)": "steps/nnet3/xconfig_to_configs.py",
}


def _is_kill(fields: Fields) -> bool:
    """A shell prints "Killed" alone, or after the process id."""
    return bool(re.fullmatch(r"(.*\d|.*\])?", fields.get("before", "")))


def _usage_of(fields: Fields) -> Fields:
    """The script or program that a usage message names. A line such as "Memory Usage: 80%" names none."""
    named = re.match(r"\S+\.(?:sh|pl|py)\b|[a-z][\w-]+(?= +(?:\[opt|<))", fields.get("usage", ""))
    return {"program": named[0]} if named else {}


def _is_needed(fields: Fields) -> bool:
    """Kaldi's scripts copy these files if they can, and go on if not."""
    return not fields.get("named", "").endswith(("/final.occs", "/splice_opts", "/delta_opts"))


def _maker(fields: Fields) -> Fields:
    path = fields.get("named") or fields.get("path")
    if not path:
        return {}
    makers = [maker for name, maker in _MAKERS.items() if re.search(rf"(^|/)({name})$", path)]
    return {"path": path} | ({"maker": makers[0]} if makers else {})


SIGNATURES = [
    Signature(
        "time-limit",
        ["DUE TO TIME LIMIT", "exceeded hard wallclock time", "job killed: walltime"],
        "the scheduler killed the job at its time limit",
        "raise the limit (--time, or conf/slurm.conf), or split the work into more jobs with --nj",
        effect="the job's output is incomplete",
        hides=["killed", "shuffle-killed"],
    ),
    Signature(
        "shuffle-killed",
        _KILLED,
        "a shuffle job was killed, most likely for lack of memory (RAM): each holds a whole egs archive, and up to 50 "
        "run at once",
        "run fewer jobs at once with --egs.opts '--max-shuffle-jobs-run 4', ask the queue for more with --mem, or "
        "lower --trainer.frames-per-iter for smaller archives",
        effect="get_egs.sh stops",
        needs=["shuffle-egs --srand"],
        when=_is_kill,
        hides=["killed"],
    ),
    Signature(
        "killed",
        _KILLED,
        "a process was killed by signal 9, which most often means that the machine or the job's allowance ran out of "
        "memory (RAM)",
        "confirm it with dmesg or sacct; run fewer jobs at once (--nj, --max-jobs-run, loader workers), ask for more "
        "with --mem, or split very long utterances",
        effect="the job's output is incomplete",
        when=_is_kill,
        harmless_in_success=True,
    ),
    Signature(
        "gpu-memory",
        [
            "Failed to allocate a memory region of",
            "CUDA out of memory",
            "CUDA error: out of memory",
            "Your GPU ran out of memory",
            'cudaError_t 2 : "out of memory"',
            "Cannot allocate memory from CUDA",
            "cuda runtime error (2) : out of memory",
            "OOM when allocating tensor",
        ],
        "the GPU ran out of memory[ ({total} in all)]: the minibatch[ of {sizes}] is too large, an utterance is very "
        "long, or other jobs share the GPU",
        "lower the batch size (--trainer.num-chunk-per-minibatch, batch_bins or --max-duration) and remove very long "
        "utterances; with several Kaldi jobs, set exclusive mode (nvidia-smi -c 3) and pass --use-gpu=wait",
        effect="training stops",
        details=["--minibatch-size={sizes}", "M, total:{total}, free/total"],
        hides=["out-of-memory"],
    ),
    Signature(
        "out-of-memory",
        ["std::bad_alloc", "Cannot allocate memory", "MemoryError", "can't allocate memory"],
        "a program ran out of memory (RAM): an utterance is very long, too many jobs run at once, or a damaged archive "
        "gives an absurd size",
        "run fewer jobs or ask for more with --mem, and split long recordings into segments",
        commands=[check_command("finds very long utterances and damaged archives")],
        role=MessageRole.SYMPTOM,
    ),
    Signature(
        "shared-memory",
        ["killed by signal: Bus error", "insufficient shared memory", "unable to write to file </torch_"],
        "the data loader's workers ran out of shared memory (/dev/shm)",
        "raise it (docker run --shm-size 8G), or lower num_workers",
        hides=["disk-full"],
    ),
    Signature(
        "disk-full",
        ["No space left on device", "Disk quota exceeded", "(disk full?)", "(full disk?)"],
        "a write failed because the disk is full or the quota is used up",
        "free space (df -h; old egs are large) or use another disk, then rerun the step, as its output is truncated",
        hides=["write-failed"],
    ),
    Signature(
        "archive-unwritable",
        [
            "Write failure to archive file detected: {path}",
            "Write failure to script file detected: {path}",
            "Write failure to {path}",
        ],
        "writing to a file[, {path},] failed midway, which nearly always means that the disk is full or the quota is "
        "used up",
        "check with df -h and quota; free space or use another disk, then rerun the step, as its output is truncated",
        role=MessageRole.SYMPTOM,
        when=lambda fields: re.fullmatch(r"[^|]*/.*", fields.get("path", "")),
        hides=["write-failed"],
    ),
    Signature(
        "too-many-open-files",
        ["Too many open files", "received 0 items of ancdata"],
        "the job reached its limit of open files",
        "raise ulimit -n, or use fewer archives (a larger --trainer.frames-per-iter) or loader workers",
        hides=["permission-denied"],
    ),
    Signature(
        "gpu-unavailable",
        [
            "No CUDA GPU detected!",
            "Failed to create CUDA context, no more unused GPUs",
            "This script is intended to be used with GPUs but you have not compiled Kaldi with CUDA",
            "no CUDA-capable device is detected",
            "CUDA driver version is insufficient",
            "no kernel image is available",
            "No CUDA GPUs are available",
        ],
        "no usable GPU was found: there are more jobs than GPUs, or CUDA is missing or does not fit the driver",
        "check nvidia-smi; pass --use-gpu=wait and lower num-jobs-final, or train with --use-gpu=no",
        harmless_in_success=True,
    ),
    Signature(
        "queue-unavailable",
        ["rror submitting jobs to queue"],
        "the job could not be submitted: cmd.sh names queue.pl or slurm.pl, and the cluster is missing or refuses it",
        "on a single machine, change queue.pl to run.pl in cmd.sh; on a cluster, correct conf/queue.conf or slurm.conf",
        hides=["program-missing"],
    ),
    Signature(
        "program-missing",
        [
            "{program}: command not found",
            "sh: {:n}: {program}: not found",
            "sh: line {:n}: {program}sph2pipe: No such file",
            "/env: {program}: No such file",
            "{program} is not on your path",
            "{program}: error while loading shared libraries",
            "{program}: 未找到命令",
        ],
        "a program[, {program},] was not found or cannot start: it is not installed, or not on the PATH of the job",
        "install or build it (sox, flac, ffmpeg and sph2pipe for pipes in wav.scp), or correct KALDI_ROOT and PATH in "
        "path.sh",
        caught_by="program-missing",
        harmless_in_success=True,
    ),
    Signature(
        "doctor-finding",
        ["ERROR (kaldi-doctor[{}]:{}():{rule}) {fault:t}"],
        "kaldi-doctor stopped the recipe with a finding of its own[: {fault}]",
        "follow the next step given in that line; `kaldi-doctor rules[ {rule}]` says more",
        effect="the recipe stops before the fault can do harm",
    ),
    Signature(
        "module-missing",
        ["ModuleNotFoundError: No module named {module}", "ImportError: No module named {module}"],
        "a Python module[, {module},] is not installed in the job's environment; the data is not at fault",
        "install it, or activate the right environment and set PYTHONPATH in path.sh",
        needs=["Traceback (most recent call last)"],
        role=MessageRole.SYMPTOM,
        harmless_in_success=True,
    ),
    Signature(
        "bad-option",
        [
            ") Invalid option {option}",
            ".sh: invalid option {option}",
            "options to scripts must be of the form --name value, got {option}",
            "error: unrecognized arguments: {option}",
            "does not look like a line from a Kaldi command-line program's config file",
            "Invalid floating-point option {option}",
            "Invalid integer option {option}",
            ": empty argument to {option} option",
            ': expected "true" or "false": {option}',
            "error: argument {option}: invalid",
            "error: argument {option}: expected",
        ],
        "an option[, {option},] is unknown, empty or malformed: it is misspelled, its variable is unset (as when "
        "cmd.sh is not sourced), or it is meant for another program or version",
        "correct it on the command line or in the config file; Kaldi's programs take --name=value, its scripts "
        "--name value",
    ),
    Signature(
        "wrong-arguments",
        ["Usage: {usage:t}"],
        "a script or program[, {program},] printed its usage and stopped: it got too few or too many arguments, as "
        "when a variable is empty, a value holds a space, or an option follows the other arguments",
        "compare its command line, echoed above, with the usage; put options first, and quote values with spaces",
        role=MessageRole.SYMPTOM,
        effect="the step does nothing",
        when=_usage_of,
        derive=_usage_of,
        downstream=True,
        harmless_in_success=True,
    ),
    Signature(
        "permission-denied",
        ["{path}: Permission denied", "Permission denied: {path}", "{path}: Read-only file system"],
        "permission is denied for a file or program[, {path}]",
        "correct its owner or mode (chmod +x for a script), or work in a directory that you may write to",
        role=MessageRole.SYMPTOM,
        harmless_in_success=True,
    ),
    Signature(
        "file-missing",
        [
            "No such file or directory: {named}",
            "{named}: No such file or directory",
            "sh: {:n}: cannot open {path}: No such file",
            "Error opening input stream {path}",
            "Failed to open script file {path}",
            "Error opening script file: {path}",
            "Failed to open stream {path}",
            "Cannot open config file: {path}",
            ".sh: no such file {path}",
            ".sh: No such file {path}",
            "xpected {path} to exist",
            "xpected file {path} to exist",
            "required file {path} missing",
            "Error: {path} does not exist",
            "Error opening symbol table file {path}",
            "Can't open file: {path}",
            "ReadText: Can't open file {path}",
            "{path}: 没有那个文件或目录",
        ],
        "a file[, {path},] does not exist: the earlier step that writes it failed or was skipped, or the path is wrong "
        "or relative to another directory",
        "correct the path, or make the file[ with {maker}]; if an earlier step should have written it, see that "
        "step's logs",
        when=_is_needed,
        derive=_maker,
        role=MessageRole.SYMPTOM,
        downstream=True,
        harmless_in_success=True,
    ),
    Signature(
        "output-unwritable",
        [
            "Failed to open table for writing with wspecifier",
            "Error opening output stream {path}",
            "cannot create {path}: Directory nonexistent",
        ],
        "an output file[, {path},] cannot be created: its directory is missing or not writable",
        "create the directory, or correct its permissions",
        role=MessageRole.SYMPTOM,
    ),
    Signature(
        "empty-input",
        [
            "Failed to read token [started at file position",
            "failed to read token at file position",
            "Error detected closing background reader",
            "FstHeader::Read: Bad FST header",
            "Error reading FST from",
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
