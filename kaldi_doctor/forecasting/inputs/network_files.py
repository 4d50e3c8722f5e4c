"""Reading a network's inputs, outputs and context from a config, an xconfig or a model."""

import mmap
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from kaldi_doctor.core.wording import quoted
from kaldi_doctor.forecasting.replay.network import Network, NetworkNode
from kaldi_doctor.tables.reader import read_table

_Line = tuple[str, dict[str, str], int | None]
"""The first word, the settings and the line number."""

_NEEDS_NO_CONTEXT = ("IfDefined", "Failover", "ReplaceIndex", "Round", "Const", "Switch")
_COMPONENT_TYPES = """
    Affine BackpropTruncation BatchNorm BlockAffine ClipGradient Composite Constant ConstantFunction Convolution
    Distribute Dropout DropoutMask ElementwiseProduct FixedAffine FixedBias FixedScale GeneralDropout GruNonlinearity
    Linear LogSoftmax LstmNonlinearity Maxpooling NaturalGradientAffine NaturalGradientPerElementScale
    NaturalGradientRepeatedAffine NoOp Normalize OutputGruNonlinearity PerElementOffset PerElementScale Permute Pnorm
    RectifiedLinear RepeatedAffine RestrictedAttention ScaleAndOffset Sigmoid Softmax SpecAugmentTimeMask
    StatisticsExtraction StatisticsPooling SumBlock SumGroup Tanh Tdnn TimeHeightConvolution
"""
_DIM_IN_MODEL = re.compile(
    rb"(?:<Dim>|<BiasParams> FV|<Params> FM) \x04(....)|<Dim> (\d{1,9})|<BiasParams> +\[([^]]*)|<ComponentName>",
    re.DOTALL,
)


def read_config(path: Path) -> Network:
    table = read_table(path)
    lines = [_parsed(text, table.line(row)) for row, text in enumerate(table.rows)]
    components = {settings.get("name"): settings for kind, settings, _ in lines if kind == "component"}

    def dim_of(component: str) -> int | None:
        settings = components.get(component, {})
        is_widened = settings.get("add-log-stddev", "").lower().startswith("t")
        return None if is_widened else _whole(settings.get("output-dim") or settings.get("dim"))

    files = tuple(Path(settings["matrix"]) for settings in components.values() if "matrix" in settings)
    offsets = {name: settings.get("time-offsets", "0") for name, settings in components.items() if name}
    return _network(path, lines, dim_of, offsets)._replace(files=files, flaw=next(_flaws(lines, dim_of), None))


def read_model(path: Path) -> Network:
    """A model, raw or not, holds its nodes as lines of text. Raises ValueError if it is not whole."""
    if not path.stat().st_size:
        raise ValueError("is empty")
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        start = content.find(b"<Nnet3>")
        if start < 0 or content.rfind(b"</Nnet3>") < 0:
            raise ValueError("holds no whole nnet3 network")
        text = content[start : content.find(b"<NumComponents>", start)].decode(errors="replace")

        def dim_of(component: str) -> int | None:
            place = content.find(f"<ComponentName> {component} ".encode(), start)
            found = _DIM_IN_MODEL.search(content, place + 1) if place >= 0 else None
            binary, written, values = found.groups() if found else (None, None, None)
            return int.from_bytes(binary, "little") if binary else int(written or len((values or b"").split())) or None

        return _network(path, [_parsed(line, None) for line in text.splitlines()], dim_of, {})


def _parsed(text: str, line: int | None) -> _Line:
    kind, *parts = re.split(r"\s+([\w-]+)\s*=", text.partition("#")[0].strip())
    return kind, dict(zip(parts[::2], map(str.strip, parts[1::2]))), line


def _whole(text: str | None) -> int | None:
    return int(text) if text and re.fullmatch("[0-9]{1,9}", text) else None


def _network(path: Path, lines: list[_Line], dim_of: Callable[[str], int | None], offsets: dict[str, str]) -> Network:
    """`offsets` are the time offsets that each component applies by itself."""
    nodes = {settings.get("name"): settings for kind, settings, _ in lines if kind.endswith("-node")}
    inputs, outputs = {}, {}
    for kind, settings, line in lines:
        name = settings.get("name", "")
        if kind in ("input-node", "input"):
            inputs[name] = NetworkNode(_whole(settings.get("dim")), line)
        elif kind == "output-node":
            source = nodes.get(re.sub(r"Offset\((.*),.*\)", r"\1", settings.get("input", "")), {})
            outputs[name] = NetworkNode(_whole(source.get("dim")) or dim_of(source.get("component", "")), line)
    spans = _spans(lines, offsets)
    first, last = spans.get("output", (0, 0))
    return Network(path, inputs, outputs, (-first, last), max(end - start for start, end in spans.values()))


def _flaws(lines: list[_Line], dim_of: Callable[[str], int | None]) -> Iterator[tuple[str, int | None]]:
    """What an edit by hand may have broken: the types of components, their names, and the dimensions between them."""
    components = {settings.get("name"): settings for kind, settings, _ in lines if kind == "component"}
    nodes = [(settings, line) for kind, settings, line in lines if kind.endswith("-node")]
    dims = {node.get("name"): _whole(node.get("dim")) or dim_of(node.get("component", "")) for node, _ in nodes}
    for kind, settings, line in lines:
        name = settings.get("type", "")
        if kind == "component" and name.removesuffix("Component") not in _COMPONENT_TYPES.split():
            yield f"has a component of the unknown type {quoted(name)}", line
    for node, line in nodes:
        if "component" in node and node["component"] not in components:
            yield f"uses the component {quoted(node['component'])}, which it does not define", line
        descriptor = node.get("input", "")
        sources = [name for name, _ in _sources(descriptor)]
        yield from (
            (f"uses the node {quoted(name)}, which it does not define", line) for name in sources if name not in dims
        )
        component = components.get(node.get("component"), {})
        taken, given = _whole(component.get("input-dim") or component.get("dim")), [dims.get(name) for name in sources]
        is_plain = set(re.findall(r"(\w+)\s*\(", descriptor)) <= {"Append", "Offset"}
        if taken and is_plain and all(given) and taken != (total := sum(filter(None, given))):
            yield f"gives {total:,} values to the component {quoted(node['component'])}, which takes {taken:,}", line


def _spans(lines: Iterable[_Line], offsets: dict[str, str]) -> dict[str, tuple[int, int]]:
    """The first and last input frame that each node certainly needs.

    Only plain offsets are followed. A node that is defined further down is recurrent, and needs no context.
    """
    spans = {"input": (0, 0)}
    for kind, settings, _ in lines:
        if kind in ("component-node", "dim-range-node", "output-node"):
            sources = _sources(settings.get("input") or settings.get("input-node", ""))
            own = list(map(int, re.findall(r"-?\d{1,9}", offsets.get(settings.get("component", ""), "0")))) or [0]
            if times := [time + shift for name, shift in sources for time in spans.get(name, ())]:
                spans[settings.get("name", "")] = min(times) + min(own), max(times) + max(own)
    return spans


def _sources(descriptor: str) -> Iterator[tuple[str, int]]:
    """The nodes that a descriptor such as Append(Offset(a, -1), b) cannot do without, each with its offset."""
    calls: list[tuple[str, list[tuple[str, int]]]] = [("", [])]
    for word, opens, closes in re.findall(r"([^\s(),]+)\s*(\(?)|(\))", descriptor):
        if opens:
            calls.append((word, []))
        elif not closes:
            calls[-1][1].append((word, 0))
        elif len(calls) > 1:
            function, inner = calls.pop()
            numbers = (int(name) for name, _ in inner if re.fullmatch(r"-?\d{1,9}", name))
            shift = next(numbers, 0) if function == "Offset" else 0
            if function not in _NEEDS_NO_CONTEXT:
                calls[-1][1].extend((name, time + shift) for name, time in inner if not re.match(r"[-.\d]", name))
    return iter(calls[0][1])
