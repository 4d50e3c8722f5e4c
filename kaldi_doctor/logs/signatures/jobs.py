"""Jobs that cannot start: missing programs and files, and wrong command lines."""

import re

from kaldi_doctor.logs.phrases import PossibleCause
from kaldi_doctor.logs.signature import MessageRole, Signature
from kaldi_doctor.logs.signatures.pipes import DECODER
from kaldi_doctor.logs.template import Fields
from kaldi_doctor.logs.translations import COMMAND_NOT_FOUND, NO_SUCH_FILE, PERMISSION_DENIED
from kaldi_doctor.tables.schema import KNOWN

_MAKERS = {
    **{re.escape(name): spec.maker for name, spec in KNOWN.items() if spec.maker},
    r"spk2utt": "utils/utt2spk_to_spk2utt.pl",
    r"oov\.(int|txt)|L(_disambig)?\.fst|topo|words\.txt|phones/\w+\.(int|csl|txt)": "utils/prepare_lang.sh",
    r"G\.fst": "utils/format_lm.sh",
    r"HCLG\.fst": "utils/mkgraph.sh",
    r"ivector_online\.scp|ivector_period": "steps/online/nnet2/extract_ivectors_online.sh",
    r"configs/(vars|\w+\.config)": "steps/nnet3/xconfig_to_configs.py",
}


def _kind_of_program(fields: Fields) -> Fields:
    if "folder" in fields:
        return {"program": fields["folder"] + "sph2pipe"}
    program = fields.get("program", "")
    if program.endswith(".pl"):
        return {"wrapper": ""}
    is_kaldis = re.match(r"fst|arpa|(gmm|nnet\d?|lattice|ivector|online2|compute|copy|apply|feat)-", program)
    if program.startswith("online-"):
        return {"kaldi": "", "extension": ""}
    return {"kaldi": ""} if is_kaldis else {}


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
        "program-missing",
        [
            "{program}: command not found",
            "sh: {:n}: {program}: not found",
            "sh: line {:n}: {folder}sph2pipe: No such file",
            "/env: {program}: No such file",
            "{program} is not on your path",
            "Could not find (or execute) the {program} program",
            "Error: the {program} is not available or compiled",
            "You appear to not have {program} tools installed",
            "{program} toolkit is probably not installed",
            "{program}: error while loading shared libraries: {library}:",
            *(f"{{program}}: {text}" for text in COMMAND_NOT_FOUND),
        ],
        "a program[, {program},] was not found or cannot start",
        [
            PossibleCause(
                "it is not installed or not built",
                "no file of that name exists under KALDI_ROOT or on the system",
                "install it[{srilm} with tools/extras/install_srilm.sh][{irstlm} with tools/extras/install_irstlm.sh]"
                "[{sph2pipe} with `make sph2pipe` in Kaldi's tools folder]"
                "[{kaldi}; for Kaldi's programs, `make` must finish in both tools and src]"
                "[{extension}, and then `make ext` in src]",
                when=lambda fields: "library" not in fields,
            ),
            PossibleCause(
                "it is not on the PATH of the job",
                "the file exists",
                "correct KALDI_ROOT and PATH in path.sh, and source that file[{wrapper}; the link utils must work]",
                when=lambda fields: "library" not in fields,
            ),
            PossibleCause(
                "it lacks a shared library[, {library}]",
                "`ldd` on the program says not found",
                "add the library's folder to LD_LIBRARY_PATH in path.sh, or build the program again on this machine",
                when=lambda fields: "library" in fields,
            ),
        ],
        caught_by="program-missing",
        caught_when=lambda fields: DECODER.match(fields.get("program", "")) and "reads_audio" in fields,
        derive=_kind_of_program,
        clues={
            "srilm": ["ngram-count:", "SRILM tool"],
            "irstlm": ["build-lm.sh:", "compile-lm:", "prune-lm:", "IRSTLM is not"],
            "sph2pipe": ["sph2pipe:", "sph2pipe program"],
            "reads_audio": ["wav.scp", "WaveData:", "| had nonzero return status"],
        },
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
            "Invalid floating-point option {value}",
            "Invalid format for boolean argument [expected true or false]: {value}",
            "Invalid integer option {value}",
            ": empty argument to {option} option",
            ': expected "true" or "false": {option}',
            "error: argument {option}: invalid",
            "error: argument {option}: expected",
        ],
        "an option[, {option},][ with the value {value}] is unknown, empty or malformed: it is misspelled, its "
        "variable is unset (as when cmd.sh is not sourced), or it is meant for another program or version",
        "correct it on the command line or in the config file; --help lists the options of this version",
        in_toolkit={"Kaldi": "programs take --name=value, scripts take --name value, and a boolean is true or false"},
    ),
    Signature(
        "option-required",
        [
            "Error: --{option} is required",
            "error: the following arguments are required: {names:t}",
            ") --{option} option must be set",
            "{variable}: unbound variable",
        ],
        "a value that the job needs was not given[: --{option}][: {names}][: the variable {variable}]",
        "give it on the command line or in the config, or start the recipe from its run.sh, which sets it"
        "[{variable}; variables such as train_cmd come from cmd.sh and path.sh, which must be sourced first]",
        hides=["wrong-arguments"],
    ),
    Signature(
        "job-counts-differ",
        [
            "ismatch in num-jobs",
            "ismatch in number of jobs",
            "ismatch in #jobs",
            "true, but #jobs mismatch",
            "#jobs mismatch with",
            "um-jobs mismatch {:n} versus",
            "Number of jobs mismatch:",
        ],
        "the step reuses the output of another, which was split into a different number of jobs",
        "pass as --nj the number in that directory's file num_jobs",
        role=MessageRole.SYMPTOM,
        harmless_in_success=True,
    ),
    Signature(
        "output-exists",
        ["{path} already exists: refusing to run this"],
        "the script refuses to overwrite what an earlier run left[, {path}]",
        "delete that to make it again, or skip this stage with the recipe's --stage",
    ),
    Signature(
        "wrong-arguments",
        ["Usage: {usage:t}", "usage: {usage:t} log-file command-line"],
        "a script or program[, {program},] printed its usage and stopped",
        [
            PossibleCause(
                "it got too few or too many arguments, as when a variable is empty, a value holds a space, or an "
                "option follows the other arguments",
                "its command line does not fit the usage",
                "correct it; put options first, and quote values with spaces",
            ),
            PossibleCause(
                "it is older than the script that calls it, and lacks an option",
                "the caller passes an option that the usage does not list",
                "update it, so that all scripts are from one version of Kaldi",
            ),
        ],
        role=MessageRole.SYMPTOM,
        effect="the step does nothing",
        when=_usage_of,
        derive=_usage_of,
        downstream=True,
        harmless_in_success=True,
    ),
    Signature(
        "permission-denied",
        [
            "{path}: Permission denied",
            "Permission denied: {path}",
            "{path}: Read-only file system",
            *(f"{{path}}: {text}" for text in PERMISSION_DENIED),
        ],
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
            ".sh: Missing file {path}",
            ".sh: missing file {path}",
            "xpected file {path} to exist",
            "required file {path} missing",
            "Error: {path} does not exist",
            "Error opening symbol table file {path}",
            "Can't open file: {path}",
            "ReadText: Can't open file {path}",
            *(f"{{named}}: {text}" for text in NO_SUCH_FILE),
        ],
        "a file[, {path},] does not exist: the earlier step that writes it failed or was skipped, or the path is wrong "
        "or relative to another directory",
        "correct the path, or make the file[ with {maker}]; if an earlier step should have written it, see that "
        "step's logs",
        when=_is_needed,
        caught_by="cmvn-missing",
        caught_when=lambda fields: fields.get("path", "").endswith("/cmvn.scp"),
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
]
