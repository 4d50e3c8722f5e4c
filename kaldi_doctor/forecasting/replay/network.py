"""What the replay knows of the network."""

from pathlib import Path
from typing import NamedTuple


class NetworkNode(NamedTuple):
    dim: int | None
    line: int | None


class Network(NamedTuple):
    path: Path
    inputs: dict[str, NetworkNode]
    outputs: dict[str, NetworkNode]
    least_context: tuple[int, int] = (0, 0)
    """The frames to the left and right that the output certainly needs."""
    widest_span: int = 0
    """The most frames that lie between the first and the last input frame of any node."""
    files: tuple[Path, ...] = ()
    """The matrices that it is initialized from."""
    flaw: tuple[str, int | None] | None = None
    """Why it may not be possible to build it, with the line."""
