"""Where train.py stops once the egs exist."""

import re

from kaldi_doctor.logs.command_templates import check_command
from kaldi_doctor.logs.phrases import PossibleCause
from kaldi_doctor.logs.signature import MessageRole, Signature
from kaldi_doctor.logs.signatures.egs import FORECAST
from kaldi_doctor.logs.template import Fields

NO_MINIBATCH = "Processed {egs:n} egs of avg. size {:n} into 0 minibatches"
MERGING = ["--minibatch-size={sizes}", "PrintSpecificStats():{}) {:n}={{,d={counts:t}"]
_SMALLER = (
    "add smaller sizes to --trainer.num-chunk-per-minibatch[, as in --trainer.num-chunk-per-minibatch {smaller}], "
)


def has_egs(fields: Fields) -> bool:
    return fields.get("egs") != "0"


def merging(fields: Fields) -> Fields:
    """Count the egs of each chunk width, and add halved minibatch sizes until the rarest width can fill one."""
    counts = [int(count) for count in re.findall(r"(?:^|d=)(\d{1,9})}", fields.get("counts", ""))]
    derived = {"by_type": ", ".join(map(str, counts))} if counts else {}
    if re.fullmatch(r"\d{1,9}(,\d{1,9})*", fields.get("sizes", "")):
        sizes = [int(size) for size in fields["sizes"].split(",")]
        while min(sizes) > max(min(counts, default=1), 1):
            sizes.append(min(sizes) // 2)
        derived["smaller"] = ",".join(map(str, sizes))
    return derived


SIGNATURES = [
    Signature(
        "combine-no-minibatch",
        [NO_MINIBATCH, "!egs.empty()"],
        "the[ {egs}] egs for the final combination fill no minibatch[ of size {sizes}], so all are discarded[ (there "
        "are {by_type} of each chunk width)]; they come only from the small subset set by --num-utts-subset, "
        "where utterances too short for a chunk give none",
        _SMALLER + f"and resume with --stage at the last iteration; or add a smaller --egs.chunk-width. {FORECAST} "
        "tests a change beforehand",
        effect="no final.mdl is written, although all iterations are done",
        caught_by="combine-without-minibatch",
        needs=["nnet3-chain-combine", "nnet3-combine"],
        when=has_egs,
        details=MERGING,
        derive=merging,
        hides=["no-minibatch"],
    ),
    Signature(
        "no-minibatch",
        [NO_MINIBATCH],
        "the archive's[ {egs}] egs fill no minibatch[ of size {sizes}], so all are discarded: only egs of one chunk "
        "width merge, and there are too few of each[ ({by_type})]",
        _SMALLER + f"or raise --trainer.frames-per-iter; iteration 0 halves the sizes. {FORECAST} tests a change "
        "beforehand",
        effect="the trainer gets no input and aborts",
        caught_by="training-without-minibatch",
        when=has_egs,
        details=MERGING,
        derive=merging,
    ),
    Signature(
        "more-jobs-than-archives",
        ["num_jobs_final cannot exceed the", "num-jobs-final cannot exceed"],
        "--trainer.optimization.num-jobs-final exceeds the number of egs archives[ ({archives})], which chain training "
        "multiplies by the subsampling factor: there is too little data for so many jobs",
        "lower --trainer.optimization.num-jobs-final and num-jobs-initial, or get more archives with a lower "
        "--trainer.frames-per-iter (for plain nnet3, --trainer.samples-per-iter); "
        f"{FORECAST} finds values that work",
        effect="the trainer stops after writing the egs",
        caught_by="too-many-training-jobs",
        details=["creating {archives:n} archives", "Producing {archives:n} archives"],
    ),
    Signature(
        "no-iterations",
        ["Training will run for {epochs:n} epochs = 0 iterations"],
        "training has 0 iterations: the data is too small for[ {epochs} epochs and] this number of jobs",
        "raise --trainer.num-epochs, or lower --trainer.frames-per-iter or num-jobs-initial and num-jobs-final; "
        f"{FORECAST} counts the iterations",
        effect="final.mdl is an untrained model, and train.py then fails in chain_dir_info.pl",
        caught_by="no-iterations",
    ),
    Signature(
        "egs-stale",
        [
            "There is mismatch between featdim/ivector_dim",
            "The egs were generated using a different ivector",
            "The egs have insufficient (l,r) context",
            "The egs have incorrect initial/final (l,r) context",
            "Invalid frames_per_eg in directory",
        ],
        "the egs are stale: they were made for another feature dimension, ivector extractor or model context",
        "make the egs again: drop --egs.dir (common_egs_dir), and start from --stage -10",
        effect="train.py stops before the first iteration",
    ),
    Signature(
        "egs-other-width",
        [
            "assert(args.chunk_width == frames_per_eg_str)",
            "assert str(args.frames_per_eg) == frames_per_eg_str",
            "mismatch between --egs.chunk-width and the frames_per_eg",
        ],
        "the egs to be reused were made with another --egs.chunk-width or --egs.frames-per-eg; x-vector egs need 1",
        "give the width in the egs' info/frames_per_eg, or make new egs: drop --egs.dir, and start from --stage -10",
        effect="train.py stops before the first iteration",
        caught_by="egs-dir-mismatch",
    ),
    Signature(
        "stage-skips-setup",
        ["Chain egs generation expects {folder}/den.fst"],
        "the experiment directory[, {folder},] lacks den.fst, normalization.fst or tree: --stage starts after the "
        "stages that make them, as its default of -4 does",
        "add --stage -10 to train.py's arguments",
        effect="train.py stops before making egs",
        caught_by="stage-skips-setup",
    ),
    Signature(
        "network-output-missing",
        ["Network has no output with name {output}"],
        "the network lacks an output[, {output},] that training needs; --chain.xent-regularize needs output-xent",
        "add that output-layer to the xconfig and make the configs again; for output-xent, --chain.xent-regularize 0 "
        "works too",
        effect="the first iteration stops",
    ),
    Signature(
        "dropout-schedule",
        ["Unable to parse dropout proportion string {schedule}. See help", "] in dropout-schedule. dropout-schedule"],
        "--trainer.dropout-schedule is invalid[: {schedule}]",
        "write it as 0,0@0.20,0.5@0.50,0: proportions from 0 to 1, and after each @ a rising fraction of the data",
        effect="the first iteration stops",
    ),
    Signature(
        "space-in-option",
        ["--frames-per-eg {value:t} --srand", "--minibatch-size={value:t} ark:- ark:-"],
        "a list of chunk widths or minibatch sizes holds a space[ ({value})], so it falls apart into several arguments",
        "write --egs.chunk-width and --trainer.num-chunk-per-minibatch without spaces, as in 140,100,160 and 128,64",
        effect="the script or program prints its usage and stops",
        needs=["get_egs.sh [opts]", "merge-egs [options]"],
        when=lambda fields: re.fullmatch(r"[\d,:=/]+( [\d,:=/]+)+", fields.get("value", "")),
    ),
    Signature(
        "training-option",
        [
            "Exception: {option} has an invalid value",
            "Could not parse option {option}",
            "Exception: Invalid minibatch-size string",
            "Exception: Invalid chunk-width",
            "--num-frames-overlap={:n} < --num-frames",
        ],
        "a chunk width, overlap or minibatch size is invalid[ ({option})]",
        f"write widths as 140,100,160 and sizes as 128,64 or 150=128/300=64, with no spaces; {FORECAST} checks them",
    ),
    Signature(
        "error-recovered",
        ["Cholesky or Invert() failed while re-orthogonalizing", "Cholesky decomposition failed. Maybe matrix is not"],
        "a Cholesky error in the natural gradient was caught, and training went on",
        "no action is needed unless the objective gets worse; then lower the learning rate",
        role=MessageRole.REMARK,
        needs=["failed while re-orthogonalizing"],
    ),
    Signature(
        "training-diverged",
        [
            "Infinite parameter change, will not apply",
            "Tridiagonalizing matrix that is too large or has NaNs",
            "NaN in backprop",
            "grad_scale is too small, exiting",
            "Too many grads were not finite",
            "The sum of module.{} is not finite",
        ],
        "training diverged into NaN or infinite values",
        [
            PossibleCause(
                "the data holds features that are not finite",
                "`check --level full` names utterances",
                "remove them",
                "matrix-not-finite",
            ),
            PossibleCause(
                "some utterances are too short for their transcripts",
                "it always fails at the same batch",
                "remove them",
            ),
            PossibleCause(
                "the learning rate is too high for this model and data",
                "the data is sound",
                "lower it; with mixed precision, also try training without",
            ),
        ],
        commands=[check_command("reads all the data", "--level full")],
        role=MessageRole.SYMPTOM,
        harmless_in_success=True,
    ),
]
