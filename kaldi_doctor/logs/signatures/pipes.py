"""Commands in wav.scp that are malformed or fail."""

import re

from kaldi_doctor.logs.command_templates import CommandTemplate, check_command
from kaldi_doctor.logs.signature import Signature
from kaldi_doctor.logs.signatures.audio import AUDIO_NAME
from kaldi_doctor.logs.template import Fields

DECODER = re.compile(r"(\S*/)?(sox|flac|ffmpeg|sph2pipe|mpg123|lame|opusdec|oggdec)\b")
"""The programs that pipes in wav.scp usually run."""
_SOX_EFFECTS = ("lowpass", "highpass", "bandpass", "bandreject", "equalizer", "sinc", "remix", "trim", "pad", "fade")
"""Those that stop sox when their arguments do not suit the audio, after it has written the header."""


def _is_command(fields: Fields) -> bool:
    return bool(re.match(rf"({DECODER.pattern}|(\S*/)?(cat|wav-copy)) ", fields.get("entry", "")))


SIGNATURES = [
    Signature(
        "pipe-sign-missing",
        [
            "Failed to open file {entry:t}",
            "Error opening stream {entry:t}",
            "Trying to classify rxfilename with pipe symbol in the wrong {place} (",
        ],
        "a command in wav.scp lacks the final pipe sign, so Kaldi takes it for a file name[: {entry}]",
        "add | at the end of each such line of wav.scp, as in `id sox FILE -t wav - |`",
        caught_by=("pipe-lacks-bar", "entry-malformed"),
        when=lambda fields: "place" in fields or _is_command(fields),
        hides=["audio-missing", "audio-path-wrong", "archive-missing"],
    ),
    Signature(
        "pipe-without-command",
        [
            "Pipe {entry:t} | had nonzero return status",
            "{entry}: cannot execute binary file",
            "{entry}: Exec format error",
        ],
        "an entry of wav.scp is a bare audio path[, {entry},] that ends in |, so the shell tries to execute the audio "
        "file as a command",
        "remove the trailing | from those lines of wav.scp, or put a command such as sox before the path",
        caught_by="program-missing",
        when=lambda fields: re.fullmatch(rf"(?i)\S+{AUDIO_NAME.pattern}", fields.get("entry", "")),
        hides=["program-missing", "permission-denied", "audio-missing"],
    ),
    Signature(
        "pipe-arguments",
        [
            "Usage: sph2pipe",
            "sox FAIL sox: {fault:t}",
            "sox FAIL {}: usage:",
            *(f"sox FAIL {effect}: {{fault:t}}" for effect in _SOX_EFFECTS),
        ],
        "a sph2pipe or sox command in wav.scp has a wrong option or argument, so it gives no audio[: {fault}]",
        "run one line of wav.scp by hand and correct it. The usual forms are `sph2pipe -f wav -p -c 1 FILE |` and "
        "`sox FILE -t wav -r 16000 - |`; a path with spaces needs quotes",
        commands=[check_command("tries every entry", "--level full")],
        caught_by="pipe-fails",
        when=lambda fields: "error writing" not in fields.get("fault", ""),  # the reader has closed the pipe
        hides=["wrong-arguments", "not-wav", "audio-empty"],
    ),
    Signature(
        "duration-not-in-header",
        ["member {id} has no duration in header"],
        "the WAV header[ of {id}] gives no length, as when sox or ffmpeg writes to a pipe",
        "measure the durations in another way than from the header",
        commands=[
            CommandTemplate("utils/data/get_utt2dur.sh --read-entire-file true {dir}", "reads each file to its end"),
            CommandTemplate("kaldi-doctor frames {dir} --write", "writes utt2dur and utt2num_frames"),
        ],
    ),
    Signature(
        "decoder-lacks-format",
        ["no handler for file extension {format}", "no handler for detected file type {format}"],
        "this sox has no support for the audio's format[, {format}]",
        "decode it with ffmpeg in wav.scp, as in `ffmpeg -v error -i FILE -f wav - |`. For MP3, Debian's package "
        "libsox-fmt-mp3 works too; audio without a header needs sox's options -t raw, -r, -b and -e",
        commands=[check_command("tries every entry", "--level full")],
        caught_by="program-missing",
    ),
]
