"""Audio that cannot be found, started or decoded."""

import re

from kaldi_doctor.logs.command_templates import CommandTemplate, check_command, filter_command, fix_command
from kaldi_doctor.logs.signature import MessageRole, Signature
from kaldi_doctor.logs.template import Fields

_AUDIO_NAME = re.compile(r"\.(wav|flac|sph|mp3|m4a|ogg|opus|pcm|wv1)\b", re.IGNORECASE)
_LIST_FILES = check_command("lists every such file")
_DROP_FILES = fix_command("drops every such file", "--level headers")
_WRITE_PIPES = fix_command("writes such pipes", "--level headers --convert-audio")
_TO_PCM = "convert it to 16-bit PCM WAV, or use a pipe in wav.scp: `sox FILE -t wav -b 16 -e signed-integer - |`"
_MAGIC = {"ID3": "MP3", "fLaC": "FLAC", "NIST": "NIST SPHERE", "OggS": "Ogg", "RF64": "RF64", "FORM": "AIFF"}
_DECODERS = {"FLAC": "flac -c -d -s FILE |", "NIST SPHERE": "sph2pipe -f wav -p -c 1 FILE |"}
_ENCODINGS = {"2": "ADPCM", "3": "floating-point", "6": "A-law", "7": "mu-law", "17": "ADPCM", "49": "GSM", "85": "MP3"}
_LOADED = "Failed to load object from {path}"


def _may_be_audio(fields: Fields) -> bool:
    """Judge by the extension, or by the folder's name if a long path was cut before its extension."""
    path = fields.get("path", "")
    return bool(_AUDIO_NAME.search(path) or re.search(r"(?i)(wav|audio|clip)\w*/[^.]*$", path))


def _is_command(fields: Fields) -> bool:
    return bool(re.match(r"(\S*/)?(sox|flac|ffmpeg|sph2pipe|mpg123|lame|cat|wav-copy) ", fields.get("entry", "")))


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
        "pipe-sign-missing",
        [
            "Failed to open file {entry:t}",
            "Error opening stream {entry:t}",
            "Trying to classify rxfilename with pipe symbol in the wrong {place} (",
        ],
        "a command in wav.scp lacks the final pipe sign, so Kaldi takes it for a file name[: {entry}]",
        "add | at the end of each such line of wav.scp, as in `id sox FILE -t wav - |`",
        caught_by="pipe-lacks-bar",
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
        when=lambda fields: re.fullmatch(rf"(?i)\S+{_AUDIO_NAME.pattern}", fields.get("entry", "")),
        hides=["program-missing", "permission-denied", "audio-missing"],
    ),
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
        commands=[_LIST_FILES],
        caught_by="file-missing",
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
        commands=[_LIST_FILES],
        caught_by="file-missing",
        needs=["WARNING (compute-{}-feats", "WARNING (extract-segments", "WARNING (wav-", "WARNING (online2-wav"],
        hides=["archive-missing"],
    ),
    Signature(
        "not-wav",
        ["WaveData: expected RIFF or RIFX, got {magic}", "WaveData: expected WAVE", "File format b'{magic}' not under"],
        "the audio[ from {path}] is not a RIFF WAV file but another format[, {format}], whatever its name says",
        "convert it to 16-bit PCM WAV with sox or ffmpeg, or decode it in wav.scp[ with a pipe like {pipe}]",
        commands=[_WRITE_PIPES],
        caught_by="audio-format",
        details=[_LOADED],
        derive=_real_format,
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
        commands=[_WRITE_PIPES],
        caught_by="audio-format",
        details=[_LOADED],
        derive=lambda f: {"encoding": _ENCODINGS[f["format_id"]]} if f.get("format_id") in _ENCODINGS else {},
    ),
    Signature(
        "audio-bit-depth",
        ["unsupported bits_per_sample = {bits:n}", "bits_per_sample is {bits:n}"],
        "the audio[ from {path}] has an unsupported bit depth[, {bits}-bit]; Kaldi reads only 16-bit PCM",
        _TO_PCM,
        commands=[_WRITE_PIPES],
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
        commands=[_LIST_FILES],
        caught_by="audio-damaged",
        details=[_LOADED],
    ),
    Signature(
        "audio-truncated",
        ["Expected {due:n} bytes of wave data, but read only {read:n} bytes"],
        "a WAV file is truncated: it is shorter than its header says[ ({read} of {due} bytes)], as after an "
        "interrupted copy or download",
        "copy or download the file again, or drop the utterance",
        commands=[_LIST_FILES, _DROP_FILES],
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
            "Input signal length={samples:n} is too small",
        ],
        "an audio file or segment is empty or too short[ ({samples} samples)] for one analysis window[ of {window}]",
        "remove the empty and very short utterances",
        commands=[check_command("lists them"), filter_command("audio-empty", "audio-too-short")],
        caught_by="audio-too-short",
    ),
    Signature(
        "sample-rate",
        [
            "sample Frequency mismatch: {found:n} .vs {wanted:n}",
            "Sample frequency mismatch: you specified {wanted:n} but data has {found:n}",
            "Sampling frequency mismatch, expected {wanted:n}, got {found:n}",
            "New sample Frequency {wanted:n} is larger than waveform original sampling frequency {found:n}",
        ],
        "the audio's sample rate[, {found} Hz,] differs from the one in the feature config[, {wanted} Hz]",
        "set --sample-frequency[={found}] in conf/mfcc.conf (or the fbank or pitch config), add "
        "--allow-downsample=true or --allow-upsample=true there, or resample the audio with sox",
        commands=[CommandTemplate("utils/data/resample_data_dir.sh {wanted} {dir}", "adds resampling to wav.scp")],
        effect="these utterances get no features",
        caught_by="audio-rate",
        details=["Failed to compute features for utterance {id}"],
        out_of=["Done {:n} out of {total:n} utterances"],
    ),
    Signature(
        "sample-rates-mixed",
        [
            "Sampling rates are mismatched: {one:n} != {other:n}",
            "have mismatched sampling rate: {one:n} != {other:n}",
            "was instantiated for sampling_rate {one:n}, but sampling_rate={other:n}",
            "Mismatched sampling rate: extractor expects {one:n}, got {other:n}",
        ],
        "the recordings do not all have the expected sample rate[ ({one} Hz against {other} Hz)]",
        "resample them to one rate, with sox, ESPnet's --fs or lhotse's resample()",
        commands=[_LIST_FILES],
        caught_by="audio-rate",
    ),
    Signature(
        "stereo-segments",
        ["data has multiple channels"],
        "a recording is stereo or has more channels, and extract-segments needs mono audio",
        "select or mix down to one channel in wav.scp, as in `sox FILE -t wav - remix 1 |`",
        commands=[_WRITE_PIPES],
        effect="the job stops at that recording",
        caught_by="audio-channels",
    ),
    Signature(
        "stereo-audio",
        ["Channel not specified but you have data with {channels:n} channels"],
        "some audio is stereo or has more channels[ ({channels})], and only the first is used",
        "if speech is in the other channels, mix down to mono in wav.scp: `sox FILE -t wav -c 1 - |`",
        role=MessageRole.CAUTION,
        effect="speech in the other channels is ignored",
        caught_by="audio-channels",
    ),
    Signature(
        "channel-missing",
        [
            "File with id {id} has {channels:n} channels but you specified channel",
            "Invalid channel {:n} >= {channels:n}",
            "does not exist in its corresponding Recording (recording channels",
        ],
        "a channel is asked for that the audio[, with {channels},] does not have",
        "correct the channel, which counts from 0, in the feature config, segments or manifest",
        caught_by="audio-channels",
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
        "this sox was built without support for the audio's format[, {format}]",
        "install the handler (libsox-fmt-all on Debian), or decode with ffmpeg in wav.scp",
        caught_by="pipe-fails",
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
        "an audio file[, {path},] cannot be decoded: it is corrupt, empty, or in another format than its name says",
        "convert it to WAV with ffmpeg, or remove it",
        commands=[check_command("lists every such file", "--level full")],
        when=lambda fields: "BytesIO" not in fields.get("path", ""),
        caught_by="audio-damaged",
    ),
    Signature(
        "audio-unreadable",
        [
            "WaveData: expected 4-byte chunk-name, got read err",
            "WaveData: expected {}, failed to read anything",
            "Error opening <_io.BytesIO object",
            "AudioLoadingError: Reading audio from {entry:t} failed",
        ],
        "no audio came from an entry of wav.scp[, {entry}]: the file is empty (0 bytes) or cut short, or the command "
        "of its pipe failed",
        "run the command or open the file by hand, then replace or remove it",
        commands=[check_command("tries every entry", "--level full")],
        role=MessageRole.SYMPTOM,
        caught_by="pipe-fails",
        details=["Failed to load object from {entry:t}"],
    ),
]
