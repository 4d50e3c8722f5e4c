"""Features whose dimension does not fit a model, a transform or their statistics."""

from kaldi_doctor.logs.command_templates import check_command
from kaldi_doctor.logs.phrases import PossibleCause
from kaldi_doctor.logs.signature import Signature
from kaldi_doctor.logs.signatures.features import COMPUTE_CMVN, EXTRACT_AGAIN, RENEW_CMVN
from kaldi_doctor.logs.template import Fields

_PITCH_DIMS = 3
_WITH_DELTAS = 3
_LDA_DIM = 40
_FEATURE_DIMS = (13, 16, 20, 23, 24, 26, 30, 40, 43, 64, 80, 83)
"""Those that recipes use. With every number allowed, nearly any two sizes would fit some explanation."""
_WINDOWS = range(1, 22, 2)
_SHOW_DIM = "`feat-to-dim scp:{dir}/feats.scp -`"


def _size(fields: Fields, name: str) -> int:
    return int(fields[name]) if fields.get(name, "").isdigit() else 0


def _model_mismatch(fields: Fields) -> Fields:
    """Which steps between the stored features and the model could give these two dimensions."""
    found, wanted = _size(fields, "found"), _size(fields, "wanted")
    is_gmm = "network" not in fields
    facts = {
        "deltas": is_gmm and _WITH_DELTAS * min(found, wanted) == max(found, wanted),
        "lda": is_gmm and _LDA_DIM in (found, wanted) and (found + wanted - _LDA_DIM) % _WITH_DELTAS == 0,
        "pitch": abs(found - wanted) in (_PITCH_DIMS, _PITCH_DIMS * _WITH_DELTAS * is_gmm),
    }
    return {name: "" for name, holds in facts.items() if holds}


def _ivectors_given(fields: Fields) -> Fields:
    """Kaldi gives the dimension of absent ivectors as 0 or -1."""
    if "found" not in fields:
        return {}
    return {"given": fields["found"]} if _size(fields, "found") else {"absent": ""}


def _transform_mismatch(fields: Fields) -> Fields:
    """A transform takes a window of spliced frames, and may have one more column for an offset."""
    found, columns = _size(fields, "found"), _size(fields, "columns")
    if not columns:
        return {}
    splits = [
        (dim, width // dim)
        for width in (columns, columns - 1)
        for dim in _FEATURE_DIMS
        if width % dim == 0 and width // dim in _WINDOWS
    ]
    derived: Fields = {}
    for dim, frames in splits:
        if found % dim == 0 and found // dim in _WINDOWS:
            derived |= {"dim": str(dim), "frames": str(frames), "spliced": str(found // dim)}
        elif found % frames == 0 and found // frames in _FEATURE_DIMS and frames > 1:
            derived |= {"trained_dim": str(dim), "found_dim": str(found // frames)}
    return {"square": ""} if columns - _size(fields, "rows") in (0, 1) else derived


SIGNATURES = [
    Signature(
        "feature-dimension",
        [
            "Num-cols mismatch for input 'input': {wanted:n} in computation-request, {found:n} provided",
            "expects 'input' features with dimension {wanted:n} but you provided {found:n}",
            "Dim mismatch: data dim = {found:n} vs. model dim = {wanted:n}",
            "ikelihood{}dimension mismatch {found:n} vs. {wanted:n}",
            "ikelihood, dimension mismatch {found:n} vs. {wanted:n}",
            "Input feature dimension mismatch: got {found:n} but network expects {wanted:n}",
            "component. The input-dim is {wanted:n}, the data had {found:n} dims",
            "Feature dimension mismatch, expected {wanted:n}, got {found:n}",
        ],
        "the features have another dimension[, {found},] than the model expects[, {wanted}]",
        [
            PossibleCause(
                "one side has deltas, which triple the dimension, and the other has not",
                "the command's feature pipe has add-deltas where that of the training logs has none, or the reverse",
                "use the pipe of the model's training logs; steps/decode.sh and steps/align_si.sh build it for you",
                when=lambda fields: "deltas" in fields,
            ),
            PossibleCause(
                "one side has deltas and the other an LDA transform; the scripts choose LDA if final.mat lies beside "
                "the model",
                "a model trained with LDA lacks final.mat, or one trained with deltas has it",
                "copy the model's final.mat and splice_opts beside it, or remove the stray file. In a command of your "
                "own, use the feature pipe of the model's training logs",
                when=lambda fields: "lda" in fields,
            ),
            PossibleCause(
                "one side has the three pitch features and the other has not",
                "only one was made with steps/make_mfcc_pitch.sh or its like",
                "extract the features with the script that made the model's; online, set --add-pitch to match",
                when=lambda fields: "pitch" in fields,
            ),
            PossibleCause(
                "the features were made with another config than the model's, such as 13 MFCCs against 40 (hires)",
                f"{_SHOW_DIM} gives another number than for the training data",
                "use the directory that the model was built for (often the _hires one), or extract the features again "
                "with the model's config",
                when=lambda fields: not fields.keys() & {"deltas", "pitch"},
            ),
            PossibleCause(
                "the network's config is written for other features",
                "you are training, and the features are the ones that you mean",
                "correct the input dim in the xconfig[ to {found}], and make the configs again",
                "network-input",
                when=lambda fields: "training" in fields,
            ),
        ],
        clues={"network": ["'input'", "network expects", "The input-dim is"], "training": ["in computation-request"]},
        derive=_model_mismatch,
    ),
    Signature(
        "transform-dimension",
        [
            "Transform matrix for utterance {id} has bad dimension {rows:n}x{columns:n} versus feat dim {found:n}",
            "lda_mat.NumCols() == spliced_input_dim",
            "Dimension mismatch: source features have dimension {found:n} and LDA #cols is {columns:n}",
        ],
        "a transform such as LDA or fMLLR[, with {columns} columns,] does not fit the dimension of the "
        "features[, {found}]",
        [
            PossibleCause(
                "the features are spliced with another context than the transform was trained with[ ({spliced} "
                "against {frames} frames of dimension {dim})]",
                "the command's splice options differ from those of training",
                "use the --left-context and --right-context in the splice_opts or splice.conf beside final.mat",
                when=lambda fields: "spliced" in fields or not fields.keys() & {"trained_dim", "square"},
            ),
            PossibleCause(
                "the features were made with another config than the transform's, such as 13 MFCCs against 40 "
                "(hires), or with and without pitch[ (here {found_dim} against {trained_dim})]",
                f"{_SHOW_DIM} gives another number than for the training data",
                "use features made with the config of the training data",
                when=lambda fields: "trained_dim" in fields or not fields.keys() & {"spliced", "square"},
            ),
            PossibleCause(
                "the transform belongs to another system, or a step before it, such as add-deltas or LDA, is missing",
                "the command's feature pipe differs from that in the log of the job that estimated the transform",
                "use the feature pipe of training, and the --transform-dir that was made with this model",
                when=lambda fields: not fields.keys() & {"spliced", "trained_dim"},
            ),
        ],
        effect="these utterances are left out",
        derive=_transform_mismatch,
        out_of=["Applied transform to {done:n} utterances; {lost:n} had errors"],
    ),
    Signature(
        "cmvn-mismatch",
        ["Dim mismatch: cmvn {:n}x{columns:n}, feats {:n}x{found:n}", "Dim mismatch in ApplyCmvn"],
        "the CMVN statistics do not fit the dimension of the features[: they have {columns} columns, but need one more "
        "than the dimension, {found}]",
        [
            PossibleCause(
                "cmvn.scp is stale: the features were extracted again after it was made",
                "it is older than feats.scp",
                RENEW_CMVN,
                "cmvn-shape",
            ),
            PossibleCause(
                "the features are of mixed dimensions, or one matrix is empty",
                "the error comes back with new statistics",
                "remove the utterances that `check` names",
                ("feature-dims", "matrix-empty"),
            ),
            PossibleCause(
                "the statistics are those of other features, such as a model's global ones",
                "the command takes them from another place than the features",
                "extract the features with that model's config, and normalise them before adding deltas",
            ),
        ],
        commands=[COMPUTE_CMVN, check_command("finds matrices of another dimension")],
    ),
    Signature(
        "ivector-dimension",
        [
            "mismatch for input 'ivector': {wanted:n} in computation-request, {found:n} provided",
            "expects 'ivector' features with dimension {wanted:n} but you provided {found:n}",
            "input or output named 'ivector', but no such",
            "Ivector feature dimension mismatch: got {found:n} but network expects {wanted:n}",
            "we did not get input for node 'ivector'",
        ],
        "the ivectors do not fit the network[, which expects dimension {wanted}][{absent}: none were given][: they "
        "have {given}]",
        "give the network ivectors from the extractor that it was built for, or none if it has no ivector input. "
        "steps/nnet3/decode.sh takes them as --online-ivector-dir, train.py as --feat.online-ivector-dir, and "
        "nnet3-latgen-faster as --online-ivectors with --online-ivector-period. Online decoders take "
        "--ivector-extraction-config",
        derive=_ivectors_given,
    ),
    Signature(
        "feature-dimensions-mixed",
        [
            "Merging examples with inconsistent feature dims: {one:n} vs. {other:n} for",
            "Features have inconsistent dims {one:n} vs. {other:n}",
        ],
        "the features have mixed dimensions[, {one} and {other}], as after combining directories made with different "
        "configs",
        f"with one config for all parts, {EXTRACT_AGAIN}",
        commands=[check_command("lists the matrices of another dimension")],
        caught_by="feature-dims",
    ),
]
