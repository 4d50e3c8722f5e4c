"""Audio with another sample rate, or other channels, than expected."""

from kaldi_doctor.logs.command_templates import CommandTemplate
from kaldi_doctor.logs.signature import MessageRole, Signature
from kaldi_doctor.logs.signatures.audio import LIST_FILES, WRITE_PIPES
from kaldi_doctor.logs.template import Fields


def _resampling_option(fields: Fields) -> Fields:
    """Kaldi's pitch programs have no such option, and neither have the other feature programs of old versions."""
    if "can_resample" not in fields or "pitch" in fields:
        return {}
    is_higher = float(fields.get("found", 0)) > float(fields.get("wanted", 0))
    return {"option": "--allow-downsample" if is_higher else "--allow-upsample"}


SIGNATURES = [
    Signature(
        "sample-rate",
        [
            "sample Frequency mismatch: {found:n} .vs {wanted:n}",
            "Sample frequency mismatch: you specified {wanted:n} but data has {found:n}",
            "Sampling frequency mismatch, expected {wanted:n}, got {found:n}",
            "New sample Frequency {wanted:n} is larger than waveform original sampling frequency {found:n}",
        ],
        "the audio's sample rate[, {found} Hz,] differs from the one in the feature config[, {wanted} Hz]",
        "resample the audio with sox[, or add {option}=true to the feature config][{pitch}; the pitch program cannot "
        "resample it]. If all the audio has this rate and no model has been trained yet, you can instead set "
        "--sample-frequency[={found}] in every feature config, such as conf/mfcc.conf[{pitch} and conf/pitch.conf]",
        commands=[CommandTemplate("utils/data/resample_data_dir.sh {wanted} {dir}", "adds resampling to wav.scp")],
        effect="these utterances get no features",
        caught_by=("audio-rate", "config-rate"),
        details=["Failed to compute features for utterance {id}", "Missing utt {id} from input"],
        clues={"pitch": ["kaldi-pitch-feats"], "can_resample": ["use --allow{}sample=true", "options --allow_"]},
        derive=_resampling_option,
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
        "resample them to the rate that the model expects, as with `sox FILE -r RATE NEW_FILE`",
        in_toolkit={"ESPnet": "give asr.sh that rate as --fs", "icefall": "call resample() on the recordings or cuts"},
        commands=[LIST_FILES],
    ),
    Signature(
        "stereo-segments",
        ["data has multiple channels"],
        "a recording is stereo or has more channels, and extract-segments needs mono audio",
        "select or mix down to one channel in wav.scp, as in `sox FILE -t wav - remix 1 |`",
        commands=[WRITE_PIPES],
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
        caught_when=lambda fields: "id" in fields,
    ),
]
