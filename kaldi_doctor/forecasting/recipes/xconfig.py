"""The context of a network, from its xconfig: how far the output at one frame must see to the left and the right."""

import re
from typing import NamedTuple

from kaldi_doctor.core.wording import quoted
from kaldi_doctor.forecasting.recipes.shell.values import is_known, shown

_POINTWISE = re.compile(
    r"((relu|renorm|batchnorm|dropout|so|sigmoid|tanh|noconv|fixed|affine|idct|prefinal|spec-augment"
    r"|combine-feature-maps|channel-average|fast|norm|lstm[pb]?|o?p?gru)-)+layer"
    r"|(renorm|batchnorm|no-op|linear|affine|scale|dim-range|offset)-component"
)
"""Layers that need only their own frame. Recurrent ones use earlier frames only where those exist."""
_DELTA_REACH = 2


class XconfigError(Exception):
    def __init__(self, problem: str, line: int = 0) -> None:
        """`line` counts from 0."""
        super().__init__(shown(problem))
        self.line = line


class _Reach(NamedTuple):
    """The earliest and latest frame of the features that are needed, relative to the frame that is computed."""

    first: int
    last: int


def _widened(reach: _Reach | None, first: int, last: int) -> _Reach | None:
    return reach and _Reach(reach.first + first, reach.last + last)


def network_context(xconfig: str) -> tuple[int, int]:
    """The left and right context, as nnet3-info gives them."""
    layers: dict[str, _Reach | XconfigError | None] = {}
    for number, line in enumerate(xconfig.splitlines()):
        if not (words := line.partition("#")[0].split()):
            continue
        kind, pieces = words[0], re.split(r"(?:^|\s)([\w-]+)=", " ".join(words[1:]))
        settings = {name: value.strip(' "') for name, value in zip(pieces[1::2], pieces[2::2])}
        # An unknown word of its own may hold any setting, unlike an unknown value such as the number of outputs.
        loose = [kind, pieces[0], settings.get("name", ""), *(value.partition(" ")[2] for value in settings.values())]
        if not is_known("".join(loose)) or "name" not in settings:
            raise XconfigError("a line of the xconfig is not known in full", number)
        try:
            layers[settings["name"]] = _layer(kind, settings, layers)
        except XconfigError as error:
            # It matters only if the output depends on this layer.
            layers[settings["name"]] = XconfigError(str(error), error.line or number)
        except (ValueError, LookupError, RecursionError):
            layers[settings["name"]] = XconfigError(f"cannot work out the offsets of {settings['name']}", number)
    if isinstance(output := layers.get("output"), XconfigError):
        raise output
    if not output:
        raise XconfigError("the xconfig has no layer named output that depends on the features")
    return max(-output.first, 0), max(output.last, 0)


def _layer(kind: str, settings: dict[str, str], layers: dict[str, _Reach | XconfigError | None]) -> _Reach | None:
    if kind == "input":
        return _Reach(0, 0) if settings["name"] == "input" else None
    tokens = re.findall(r"[(),@]|[^\s(),@]+", settings.get("input", "[-1]"))[::-1]
    reach = _descriptor(tokens, layers)
    if tokens:
        raise ValueError(tokens)
    return _widened(reach, *_own_offsets(kind, settings))


def _own_offsets(kind: str, settings: dict[str, str]) -> tuple[int, int]:
    parts = kind.split("-")
    if kind in ("output", "output-layer"):
        delay = int(settings.get("output-delay", 0))
        return delay, delay
    if kind == "tdnnf-layer":
        stride = int(settings.get("time-stride", 1))
        left, right = {"default": (1, 1), "left-only": (1, 0), "shift-left": (2, 0), "none": (0, 0)}[
            settings.get("context", "default")
        ]
        return -left * stride, right * stride
    if "conv" in parts:
        offsets = list(map(int, (settings.get("required-time-offsets") or settings["time-offsets"]).split(",")))
        return min(offsets), max(offsets)
    if "attention" in parts:
        left, right = (_attended(settings, side) for side in ("left", "right"))
        return -left, right
    if kind == "stats-layer" and (window := re.search(r"\((-?\d+):1:1:(\d+)\)", settings["config"])):
        # Any one frame of the window is enough.
        return int(window[2]), int(window[1])
    if kind == "delta-layer":
        return -_DELTA_REACH, _DELTA_REACH
    is_padded = kind in ("res-block", "res2-block") and settings.get("allow-zero-padding", "true").lower() == "true"
    if is_padded or _POINTWISE.fullmatch(kind):
        return 0, 0
    raise XconfigError(f"the context of {quoted(kind)} is not modelled")


def _attended(settings: dict[str, str], side: str) -> int:
    required = int(settings.get(f"num-{side}-inputs-required", -1))
    return int(settings.get("time-stride", 1)) * (int(settings[f"num-{side}-inputs"]) if required < 0 else required)


def _descriptor(tokens: list[str], layers: dict[str, _Reach | XconfigError | None]) -> _Reach | None:
    """Takes one descriptor from the end of the reversed tokens."""
    token = tokens.pop()
    if tokens[-1:] == ["("]:
        tokens.pop()
        return _function(token, tokens, layers)
    offset = 0
    if re.fullmatch("[-+]?[0-9]+", token):
        token, offset = "[-1]", int(token)
    elif tokens[-1:] == ["@"]:
        tokens.pop()
        offset = int(tokens.pop())
    name = list(layers)[int(token[1:-1])] if token.startswith("[") else token
    if isinstance(reach := layers[name if name in layers else name.rpartition(".")[0]], XconfigError):
        raise reach
    return _widened(reach, offset, offset)


def _arguments(tokens: list[str]) -> list[list[str]]:
    """The reversed tokens of each argument, up to the closing parenthesis."""
    arguments: list[list[str]] = [[]]
    depth = 0
    while (token := tokens.pop()) != ")" or depth:
        depth += (token == "(") - (token == ")")
        if token == "," and not depth:
            arguments.append([])
        else:
            arguments[-1].insert(0, token)
    return arguments


def _function(name: str, tokens: list[str], layers: dict[str, _Reach | XconfigError | None]) -> _Reach | None:
    arguments = _arguments(tokens)
    if name in ("IfDefined", "Const"):
        return None
    if name in ("Scale", "Failover"):
        return _descriptor(arguments[1], layers)
    if name in ("Append", "Sum"):
        reaches = [reach for argument in arguments if (reach := _descriptor(argument, layers))]
        return _Reach(min(each.first for each in reaches), max(each.last for each in reaches)) if reaches else None
    reach = _descriptor(arguments[0], layers)
    if name == "Offset":
        return _widened(reach, int(arguments[1][0]), int(arguments[1][0]))
    if reach:
        raise XconfigError(f"the context of {name}() is not modelled")
    return None
