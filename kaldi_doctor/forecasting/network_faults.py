"""The ways to die that lie in the network: inputs that do not fit the egs, and outputs that do not fit the tree."""

from collections.abc import Callable, Iterator

from kaldi_doctor.core.rules import Rule
from kaldi_doctor.forecasting.adjustments import Adjustment, OptionChange
from kaldi_doctor.forecasting.replay.network import Network
from kaldi_doctor.forecasting.replay.run import ReplayedRun
from kaldi_doctor.forecasting.trainer import FailureMode, FailureReport, RunContext, Trainer

_Misfits = Iterator[tuple[str, int | None]]
"""Messages, each with the line of the network's config that it is about. The trainer only supplies words."""

NETWORK_INPUT = Rule(
    "network-input",
    "error",
    "The features or ivectors do not fit the network's inputs",
    effect="the egs are written, then the first program that feeds them to the network dies",
    advice="match the input lines of the xconfig to --feat-dir and --feat.online-ivector-dir",
)
NETWORK_OUTPUT = Rule(
    "network-output",
    "error",
    "The network has no output with one unit for each pdf, target or speaker, or none for --chain.xent-regularize",
    effect="the egs are written, then the first training job dies",
    advice="give the xconfig the layers `output` and, for cross-entropy regularization, `output-xent`, each with the "
    "num-pdfs that tree-info prints as its dim",
)


def _input_misfits(run: ReplayedRun, network: Network, trainer: Trainer | None) -> _Misfits:
    nodes, corpus = network.inputs, run.corpus
    if "input" not in nodes:
        yield "the network has no input named input", None
    if "ivector" in nodes and not run.options.ivectors:
        option = trainer.flag("ivector_dir") if trainer else ""
        yield f"the network takes ivectors, but no {option} is given", nodes["ivector"].line
    if "ivector" not in nodes and run.options.ivectors:
        yield "the egs hold ivectors, but the network has no input named ivector", None
    for name, kind, found in (("input", "features", corpus.feat_dim), ("ivector", "ivectors", corpus.ivector_dim)):
        if name in nodes and found and nodes[name].dim not in (found, None):
            yield f"the network takes {kind} of dimension {nodes[name].dim}, but they have {found}", nodes[name].line


def _output_misfits(run: ReplayedRun, network: Network, trainer: Trainer | None) -> _Misfits:
    if network.path.suffix == ".xconfig":
        return
    xent, pdfs, output = run.options.xent_regularize, run.corpus.pdfs, run.options.layout.output
    for name in (output, f"{output}-xent") if xent else (output,):
        if not (node := network.outputs.get(name)):
            cause = f", which {trainer.flag('xent_regularize')} {xent:g} needs" if trainer and name != output else ""
            yield f"the network has no output named {name}{cause}", None
        elif pdfs and node.dim not in (pdfs, None):
            targets = trainer.targets_phrase.format(pdfs) if trainer else ""
            yield f"the network's {name} has dimension {node.dim:,}, but {targets}", node.line


def _without_xent(run: ReplayedRun) -> Iterator[Adjustment]:
    if run.options.xent_regularize:
        yield (OptionChange("xent_regularize", "0", "train without cross-entropy regularization", 1),)


def _mode(
    step: str,
    rule: Rule,
    misfits: Callable[[ReplayedRun, Network, Trainer | None], _Misfits],
    when: Callable[[ReplayedRun], bool],
) -> FailureMode:
    def report(context: RunContext) -> FailureReport:
        network = context.run.corpus.network
        assert network
        message, line = next(misfits(context.run, network, context.trainer))
        return FailureReport(message, rule.finding(message, file=network.path, line=line))

    def happens(run: ReplayedRun) -> bool:
        return bool(run.corpus.network and when(run) and any(misfits(run, run.corpus.network, None)))

    return FailureMode(step, rule, happens, report)


WRONG_INPUT_FOR_LDA = _mode("setup", NETWORK_INPUT, _input_misfits, lambda run: run.estimates_lda)
WRONG_INPUT = _mode("train", NETWORK_INPUT, _input_misfits, lambda run: run.trains and not run.estimates_lda)
WRONG_OUTPUT = _mode("train", NETWORK_OUTPUT, _output_misfits, lambda run: run.trains)._replace(
    adjustments=_without_xent
)
