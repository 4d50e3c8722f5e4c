"""Whether ESPnet's encoder leaves each utterance enough frames."""

from kaldi_doctor.toolkits.batching.batches import Batches
from kaldi_doctor.toolkits.batching.builder import ForecastBuilder
from kaldi_doctor.toolkits.batching.counting import in_some_batch
from kaldi_doctor.toolkits.batching.ctc import CONVOLUTIONS, CtcLoss, Subsampling, ctc_not_checked
from kaldi_doctor.toolkits.espnet.espnet_options import EspnetOptions
from kaldi_doctor.toolkits.espnet.inputs import EspnetInputs
from kaldi_doctor.toolkits.espnet.samplers import MOST_CHANNELS

_INPUT_LAYERS = {
    **CONVOLUTIONS,
    **dict.fromkeys(("conv2d1", "conv1d1"), ((3, 1), (3, 1))),
    "conv2d2": ((3, 2), (3, 1)),
    "conv1d2": ((3, 1), (3, 2)),
    "conv1d3": ((3, 1), (5, 3)),
}
_ENCODERS = ("transformer", "conformer", "branchformer", "e_branchformer", "longformer", "multiconv_conformer")
"""Those that put out as many frames as their input layer, which is conv2d by default."""


def subsampling_of(options: EspnetOptions, builder: ForecastBuilder) -> Subsampling | None:
    """None if no encoder is named, or after noting that this one is not modelled."""
    if not (options.encoder or options.input_layer):
        return None
    layer = options.input_layer or "conv2d"
    for is_modelled, part in (
        (options.encoder in (*_ENCODERS, None), f"the encoder {options.encoder}"),
        (layer in _INPUT_LAYERS, f"the input layer {layer}"),
        (options.frontend == "default", f"the frontend {options.frontend}"),
        (not options.postencoder, f"the postencoder {options.postencoder}"),
    ):
        if not is_modelled:
            builder.add(ctc_not_checked(part) if options.ctc_weight else None)
            return None
    return Subsampling(layer, _INPUT_LAYERS[layer])


def check_frames(
    subsampling: Subsampling, inputs: EspnetInputs, batches: Batches, options: EspnetOptions, builder: ForecastBuilder
) -> None:
    """`batches` are those of all ranks."""
    if not inputs.shapes:
        return
    speech, *texts = inputs.shapes
    frames = speech.lengths if speech.width > MOST_CHANNELS else speech.lengths // options.hop_length + 1
    builder.add_fatal(subsampling.too_short(frames, batches, inputs.examples, "give asr.sh `--min_wav_duration 0.2`"))
    if not options.ctc_weight:
        return
    if not texts:
        builder.add(ctc_not_checked("a set without text lengths"))
        return
    available = subsampling.frames_in_batches(frames, batches)
    needed = inputs.text.ctc_frames(available) if inputs.text else texts[0].lengths.astype(int)
    if not inputs.text:
        builder.assume("no label follows an equal one, which shape files do not tell; CTC needs a frame more for each")
    loss = CtcLoss(subsampling, options.ctc_weight, options.zero_infinity)
    builder.add(loss.too_few_frames(inputs.examples, in_some_batch([batches], len(frames)), available, needed))
