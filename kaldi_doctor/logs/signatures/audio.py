"""Audio that cannot be found or decoded."""

import re

from kaldi_doctor.logs.command_templates import (
    check_command,
    drop_command,
    filter_command,
    fix_command,
)
from kaldi_doctor.logs.phrases import PossibleCause
from kaldi_doctor.logs.signature import MessageRole, Signature
from kaldi_doctor.logs.template import Fields

AUDIO_NAME = re.compile(r"\.(wav|flac|sph|mp3|m4a|ogg|opus|pcm|wv1)\b", re.IGNORECASE)
LIST_FILES = check_command("lists every such file")
_DROP_FILES = drop_command("drops every such file", "--level headers")
WRITE_PIPES = fix_command("writes such pipes", "--level headers --convert-audio")
_TO_PCM = "convert it to 16-bit PCM WAV, or use a pipe in wav.scp: `sox FILE -t wav -b 16 -e signed-integer - |`"
_MAGIC = {"ID3": "MP3", "fLaC": "FLAC", "NIST": "NIST SPHERE", "OggS": "Ogg", "RF64": "RF64", "FORM": "AIFF"}
_DECODERS = {"FLAC": "flac -c -d -s FILE |", "NIST SPHERE": "sph2pipe -f wav -p -c 1 FILE |"}
_ENCODINGS = {"2": "ADPCM", "3": "floating-point", "6": "A-law", "7": "mu-law", "17": "ADPCM", "49": "GSM", "85": "MP3"}
_LOADED = "Failed to load object from {path}"


def _may_be_audio(fields: Fields) -> bool:
    """Judge by the extension, or by the folder's name if a long path was cut before its extension."""
    path = fields.get("path", "")
    return bool(AUDIO_NAME.search(path) or re.search(r"(?i)(wav|audio|clip)\w*/[^.]*$", path))


def _real_format(fields: Fields) -> Fields:
    magic = fields.get("magic", "")
    found = next((name for start, name in _MAGIC.items() if magic.startswith(start)), None)
    found = "MP3" if magic.startswith("\udcff") else found
    pipe = _DECODERS.get(found or "", "ffmpeg -v error -i FILE -f wav -acodec pcm_s16le - |")
    return {"pipe": pipe} | ({"format": found} if found else {})


def _path_trap(fields: Fields) -> Fields:
    path = fields.get("path", "")
    if path.startswith(("~", "$")):
        return {"trap": "Kaldi does not expand ~ or variables"}
    return {"trap": "this is a Windows path"} if re.match(r"[A-Za-z]:[\\/]", path) else {}


SIGNATURES = [
    Signature(
        "tilde-in-path",
        ["Please do not use tilde (~) in your wav.scp"],
        "wav.scp has paths that start with a tilde (~), which Kaldi does not expand to the home directory",
        "replace ~ with the absolute path in {dir}/wav.scp",
        caught_by="entry-tilde",
    ),
    Signature(
        "audio-missing",
        [
            "Failed to open file {path:t}",
            "TableReader: failed to open file {path:t}",
            "Error opening stream {path:t}",
            "can't open input file {path:t}: No such file",
            "{path}: ERROR initializing decoder {:t} An error occurred opening the input file",
            "Unable to open {path} as input",
            "Error opening {path:t}: System error",
            "Error opening audio file {path}",
            "Error loading audio file: failed to open file {path}",
            "Failed to open the input {path:t} (No such file",
            "Error opening input file {path:t}",
            "No such file or directory: {path:t}",
            "Error opening sphere file {path}",
        ],
        "wav.scp or the manifest names audio that does not exist or cannot be opened[, such as {path}]: the files "
        "were moved, or a relative path was written for another working directory[; {trap}]",
        "correct the paths in wav.scp, and preferably make them absolute",
        commands=[LIST_FILES],
        caught_by=("file-missing", "files-elsewhere"),
        when=_may_be_audio,
        derive=_path_trap,
        hides=["audio-path-wrong", "archive-missing", "file-missing"],
    ),
    Signature(
        "audio-path-wrong",
        ["Failed to open file {path:t}", "Error opening stream {path:t}"],
        "an entry of wav.scp is not the path of an existing audio file[: {path}]; it may lack its extension, or have "
        "a column too many",
        "correct the entries of wav.scp",
        commands=[LIST_FILES],
        caught_by=("file-missing", "files-elsewhere"),
        needs=["WARNING (compute-{}-feats", "WARNING (extract-segments", "WARNING (wav-", "WARNING (online2-wav"],
        hides=["archive-missing"],
    ),
    Signature(
        "audio-not-loaded",
        ["Error loading audio file: failed to open file", "Failed to load audio from", "Failed to fetch metadata from"],
        "torchaudio cannot open an audio file",
        [
            PossibleCause(
                "the path is wrong, or is a pipe command",
                "`ls` does not find the entry of wav.scp from the recipe's directory",
                "correct the paths",
            ),
            PossibleCause(
                "this torchaudio lacks the format, or the file is damaged",
                "the file exists",
                "convert it to WAV with ffmpeg, or install soundfile and the versions that the toolkit names",
            ),
        ],
        commands=[LIST_FILES],
        role=MessageRole.SYMPTOM,
    ),
    Signature(
        "not-wav",
        [
            "WaveData: expected RIFF or RIFX, got {magic}",
            "WaveData: expected WAVE, got",
            "File format b'{magic}' not under",
        ],
        "the audio[ from {path}] is not a RIFF WAV file but another format[, {format}], whatever its name says",
        "convert it to 16-bit PCM WAV with sox or ffmpeg, or decode it in wav.scp[ with a pipe like {pipe}]",
        commands=[WRITE_PIPES],
        caught_by=("audio-format", "audio-damaged"),
        details=[_LOADED],
        derive=_real_format,
    ),
    Signature(
        "audio-not-downloaded",
        ["WaveData: expected RIFF or RIFX, got {magic}"],
        "an audio file[, {path},] holds text in place of audio: it is a Git LFS pointer, or a web server's error page",
        "fetch the audio again; in a Git repository, run `git lfs pull`",
        commands=[LIST_FILES],
        caught_by="audio-damaged",
        when=lambda fields: fields.get("magic", "").lower() in ("vers", "<!do", "<htm", "<?xm"),
        details=[_LOADED],
        hides=["not-wav"],
    ),
    Signature(
        "audio-not-pcm",
        [
            "can read only PCM data, format id in file is: {format_id:n}",
            "can read only PCM data, audio_format is not 1: {format_id:n}",
            "unsupported WAVE_FORMAT_EXTENSIBLE format",
        ],
        "the audio[ from {path}] holds[ {encoding}] samples that are not integer PCM, such as 32-bit float or mu-law; "
        "Kaldi reads only 16-bit PCM",
        _TO_PCM,
        commands=[WRITE_PIPES],
        caught_by="audio-format",
        details=[_LOADED],
        derive=lambda f: {"encoding": _ENCODINGS[f["format_id"]]} if f.get("format_id") in _ENCODINGS else {},
    ),
    Signature(
        "audio-bit-depth",
        ["unsupported bits_per_sample = {bits:n}", "bits_per_sample is {bits:n}"],
        "the audio[ from {path}] has an unsupported bit depth[, {bits}-bit]; Kaldi reads only 16-bit PCM",
        _TO_PCM,
        commands=[WRITE_PIPES],
        caught_by="audio-format",
        needs=["WaveData"],
        details=[_LOADED],
    ),
    Signature(
        "audio-header-damaged",
        [
            "Unexpected byte rate",
            "Unexpected block_align",
            "WaveData: no channels present",
            "WaveData: malformed WAVE_FORMAT",
            "to have fmt chunk of at least size 16",
            "WaveData: expected data chunk",
            "WaveData: unexpected end of file or read error",
        ],
        "the WAV header[ of {path}] is corrupt, cut short, or has a chunk that Kaldi cannot skip",
        "rewrite the file with sox or ffmpeg, which repairs the header, or drop it",
        commands=[LIST_FILES],
        caught_by=("audio-damaged", "audio-format"),
        details=[_LOADED],
    ),
    Signature(
        "audio-truncated",
        ["Expected {due:n} bytes of wave data, but read only {read:n} bytes"],
        "a WAV file is truncated: it is shorter than its header says[ ({read} of {due} bytes)], as after an "
        "interrupted copy or download",
        "copy or download the file again, or drop the utterance",
        commands=[LIST_FILES, _DROP_FILES],
        effect="the end of the speech is missing while the transcript stays whole",
        caught_by="audio-cut-short",
        # A program that writes to a pipe cannot know the length, and claims about 2 GB.
        when=lambda fields: float(fields["due"]) < 1e9,
    ),
    Signature(
        "audio-empty",
        ["WaveData: empty file (no data)", "attempting to write empty WAVE file"],
        "the audio[ from {path}] is empty: it has a header but no samples",
        "replace the file, or drop the utterance",
        commands=[_DROP_FILES],
        caught_by="audio-empty",
        details=[_LOADED],
    ),
    Signature(
        "audio-shorter-than-window",
        [
            "choose a window size {window:n} that is [2, {samples:n}]",
            "Padding size should be less than the corresponding input dimension",
            "cannot reshape tensor of 0 elements",
            "setStorage: sizes [{:t}], strides [{:t}are out of bounds for storage",
            "Input signal length={samples:n} is too small",
        ],
        "an audio file or segment is empty or too short[ ({samples} samples)] for one analysis window[ of {window}]",
        "remove the empty and very short utterances",
        commands=[check_command("lists them"), filter_command("audio-empty", "audio-too-short")],
        caught_by=("audio-too-short", "audio-empty"),
    ),
    Signature(
        "audio-undecodable",
        [
            "Error opening {path:t}: Format not recognised",
            "Error opening {path:t}: File contains data in an unknown format",
            "{path}: Invalid data found when processing input",
            "can't open input file {path:t}: WAVE: RIFF header not found",
            "flac decoder lost sync",
            "FLAC__STREAM_DECODER_ERROR",
            "file does not start with RIFF id",
            "audioread.exceptions.NoBackendError",
        ],
        "an audio file[, {path},] cannot be decoded: the reader does not know its content",
        [
            PossibleCause(
                "the reader lacks the format, as libsndfile lacks M4A, and before version 1.1 also MP3",
                "`ffprobe FILE` shows sound audio",
                "convert it to WAV or FLAC with ffmpeg",
            ),
            PossibleCause(
                "the file is corrupt, empty or no audio at all",
                "ffprobe fails too",
                "replace or remove it",
                ("audio-damaged", "audio-empty", "pipe-fails"),
            ),
        ],
        commands=[check_command("lists every such file", "--level full")],
        when=lambda fields: "BytesIO" not in fields.get("path", ""),
    ),
    Signature(
        "audio-unreadable",
        [
            "WaveData: expected 4-byte chunk-name, got read err",
            "WaveData: expected {}, failed to read anything",
            "Error opening <_io.BytesIO object",
            "AudioLoadingError: Reading audio from {entry:t} failed",
        ],
        "no audio came from an entry of wav.scp[, {entry}]",
        [
            PossibleCause(
                "the command of its pipe failed",
                "the entry ends in |",
                "run that command by hand to see its error",
                "pipe-fails",
                when=lambda fields: fields.get("entry", "|").endswith("|") or " " in fields["entry"],
            ),
            PossibleCause(
                "the file is empty, or cut short inside its header",
                "`ls -l FILE` shows fewer than 44 bytes",
                "replace or remove it",
                ("audio-empty", "audio-damaged"),
            ),
        ],
        commands=[check_command("tries every entry", "--level full")],
        role=MessageRole.SYMPTOM,
        details=["Failed to load object from {entry:t}"],
    ),
]
