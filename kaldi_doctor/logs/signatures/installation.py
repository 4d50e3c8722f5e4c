"""Recipes, programs and libraries that are incomplete, or of versions that do not fit together."""

import re

from kaldi_doctor.logs.phrases import PossibleCause
from kaldi_doctor.logs.signature import MessageRole, Signature
from kaldi_doctor.logs.template import Fields
from kaldi_doctor.logs.translations import NO_SUCH_FILE

_NOT_THERE = [
    *(f"{{path}}: {text}" for text in ("No such file or directory", "Not a directory", *NO_SUCH_FILE)),
    "Cannot open config file: {path}",
    ".sh: no such file {path}",
]
_TRACEBACK = ["Traceback (most recent call last)"]


def _is_recipe_file(fields: Fields) -> bool:
    name = r"(\./)?((utils|steps|sid|local|scripts|pyscripts)/\S+\.(sh|pl|py)|(path|cmd|db)\.sh|conf/\S+)"
    return bool(re.fullmatch(name, fields.get("path", "")))


SIGNATURES = [
    Signature(
        "link-as-text",
        ["{script}: line 1: {path}: No such file or directory"],
        "a script[, {script},] is a symbolic link that has become a text file, which holds only its target[, {path}]",
        "clone the repository again on Linux, and copy recipes with `cp -a`. Zip files and Windows lose the links",
        when=lambda fields: re.fullmatch(r"(\.\./|parallel/)\S*\.(pl|sh|py)", fields.get("path", "")),
        hides=["file-missing", "recipe-incomplete"],
    ),
    Signature(
        "recipe-incomplete",
        _NOT_THERE,
        "one of the recipe's own files[, {path},] was not found",
        [
            PossibleCause(
                "the command was started outside the recipe's directory, from which all its paths start",
                "`ls` does not show run.sh and path.sh",
                "change to that directory",
            ),
            PossibleCause(
                "the link to the shared scripts is missing or broken",
                "`ls utils/ steps/` fails",
                "link them again to Kaldi's egs/wsj/s5/utils and steps, or to those of the toolkit's template recipe",
                when=lambda fields: not re.match(r"(\./)?(conf/|local/|\w+\.sh)", fields.get("path", "")),
            ),
            PossibleCause(
                "the file is not made by any step, and was left out when the recipe was copied or written",
                "the other files are there",
                "copy it from the recipe that yours is based on, and adapt it",
            ),
        ],
        role=MessageRole.SYMPTOM,
        when=_is_recipe_file,
        hides=["file-missing", "table-missing"],
        harmless_in_success=True,
    ),
    Signature(
        "kaldi-root-wrong",
        ["The standard file {path}common_path.sh is not present"],
        "KALDI_ROOT in path.sh does not lead to a Kaldi checkout",
        "set it to the folder that holds src, tools and egs; the usual ../../.. is right only inside egs/NAME/s5",
        hides=["program-missing"],
    ),
    Signature(
        "scoring-script-missing",
        ["Not scoring because local/score.sh does not exist"],
        "decoding finished, but the recipe has no executable local/score.sh to score the lattices",
        "link it with `ln -s ../steps/score_kaldi.sh local/score.sh`, or give decode.sh --skip-scoring true",
    ),
    Signature(
        "wrong-shell",
        [
            ": source: not found",
            ": [[: not found",
            'Syntax error: "(" unexpected',
            ": Bad substitution",
            "Illegal option -o pipefail",
        ],
        "a script for bash was run by sh, which lacks its syntax",
        "start it as ./run.sh or `bash run.sh`, and not as `sh run.sh`",
        hides=["program-missing"],
    ),
    Signature(
        "python-version",
        [
            "SyntaxError: invalid syntax",
            "SyntaxError: Missing parentheses in call to",
            "SyntaxError: Non-ASCII character",
            'only concatenate list (not "dict_keys")',
            "'dict' object has no attribute 'iteritems'",
            "'dict' object has no attribute 'has_key'",
            "name 'xrange' is not defined",
            "name 'unicode' is not defined",
        ],
        "Python cannot run a script",
        [
            PossibleCause(
                "the script is for another version of Python, such as 3 where `python` is 2, or the reverse",
                "you have not edited it",
                "compare `python --version` after sourcing path.sh with what the toolkit needs, and activate the right "
                "environment",
            ),
            PossibleCause("the script has a typing error", "you have edited it", "correct the line shown"),
        ],
        hides=["module-missing"],
    ),
    Signature(
        "library-version",
        [
            "ImportError: cannot import name {name} from",
            "AttributeError: module {library} has no attribute {name}",
            "got an unexpected keyword argument {name}",
            "numpy.dtype size changed, may indicate binary incompatibility",
            "compiled using NumPy 1.x cannot be run in",
        ],
        "Python code uses something[, {name},] that the installed version of a library[, {library},] does not have; "
        "the data is not at fault",
        [
            PossibleCause(
                "the toolkit and a library are of versions that do not fit together",
                "the name comes from the toolkit's code",
                "install the versions that its requirements name, in a fresh environment",
            ),
            PossibleCause(
                "a config has a key that this version of the toolkit does not know",
                "the name is in your config",
                "correct or remove that key, or use the version that the config was written for",
                when=lambda fields: "keyword" in fields,
            ),
        ],
        clues={"keyword": ["unexpected keyword argument"]},
        needs=_TRACEBACK,
        role=MessageRole.SYMPTOM,
        harmless_in_success=True,
    ),
    Signature(
        "script-defect",
        ["NameError: name {name} is not defined", "UnboundLocalError: "],
        "the Python code uses a name[, {name},] that it has not set, which is a defect of that code",
        "if the code is the toolkit's, update it or go back to its last release; the traceback shows the line. An "
        "unusual option or an empty input can lead into such a path",
        role=MessageRole.SYMPTOM,
        harmless_in_success=True,
    ),
    Signature(
        "binary-incompatible",
        [
            "Error: {library}: undefined symbol",
            "symbol lookup error: {library}: undefined symbol",
            "version `GLIBC{}' not found",
            "version `CXXABI{}' not found",
            "Intel MKL FATAL ERROR: Cannot load",
            "Error: {library}: cannot open shared object file",
        ],
        "a compiled program or module cannot load a library[, {library}]: that is missing, or is another version than "
        "it was built with",
        "`ldd` on it shows which libraries it finds. Correct LD_LIBRARY_PATH, or build or install it again in this "
        "environment; torchaudio, k2 and other extensions must be built for the installed version of torch",
        role=MessageRole.SYMPTOM,
        harmless_in_success=True,
        needs=[*_TRACEBACK, "symbol lookup error", "not found (required by", "FATAL ERROR"],
        # torchaudio tries each version of FFmpeg's libraries, and logs a traceback for those that are absent.
        when=lambda fields: not fields.get("library", "").startswith(("libav", "libsox")),
    ),
    Signature(
        "cpu-instruction",
        ["Illegal instruction", "Ended (code 132)", "; signal 4)"],
        "a program uses an instruction that this CPU lacks: it, or its BLAS library, was built on another machine",
        "build Kaldi and OpenBLAS again on this machine, or on the oldest machine of the cluster",
    ),
    Signature(
        "audio-backend-missing",
        [
            "Couldn't find appropriate backend to handle uri",
            "No audio I/O backend is available",
            "Could not load libtorchcodec",
            "TorchCodec is required for",
        ],
        "torchaudio has no backend that can read the audio",
        "install soundfile, or for torchaudio 2.9 and later torchcodec with FFmpeg; check too that the file exists and "
        "has its format's extension",
    ),
    Signature(
        "download-failed",
        [
            "ERROR 404: Not Found",
            "ERROR 403: Forbidden",
            "HTTPError: HTTP Error",
            "unable to resolve host address",
            "exceptions.ConnectionError: ",
            "error.URLError: <urlopen error",
            ": error executing wget",
        ],
        "a download failed: the address has changed, or this machine cannot reach it",
        "try the address by hand. If it is gone, look for the new one in the latest version of the recipe; without "
        "internet, fetch the file elsewhere and give the recipe its path",
        role=MessageRole.SYMPTOM,
        harmless_in_success=True,
    ),
    Signature(
        "compressed-file-cut",
        [
            "tar: Unexpected EOF in archive",
            "gzip: stdin: unexpected end of file",
            "gzip: stdin: not in gzip format",
            "Compressed file ended before the end-of-stream marker",
        ],
        "a compressed file is cut short or is not what its name says, as after an interrupted download or step",
        "delete it, along with any file that marks the step as done, and download or make it again",
        role=MessageRole.SYMPTOM,
    ),
    Signature(
        "config-not-yaml",
        ["yaml.scanner.ScannerError: {fault:t}", "yaml.parser.ParserError: {fault:t}"],
        "a config is not valid YAML[ ({fault})]",
        "correct the line that the error names; indent with spaces only, and equally within one block",
    ),
    Signature(
        "config-value",
        ["assert {key} in [{:t}] AssertionError"],
        "a setting[, {key},] has none of the values that this version allows",
        "find where the config or command line sets it, and compare that with an example config of this version; a "
        "pretrained model's config may be from an older one",
        role=MessageRole.SYMPTOM,
    ),
]
