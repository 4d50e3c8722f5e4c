"""A chart as shapes placed in percent, so that it stretches with the page while its text keeps its size."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

_MOST_TICKS = 8
_LEAST_WIDTHS = {"narrow": 200, "wide": 480}
"""Of a plot, in pixels. The style sheet shows the labels that are made for the width at hand."""
_DIGIT_WIDTH, _LABEL_GAP = 8, 6
_PIN_SPACING, _PIN_FROM_DOT = 20, 14


class Tick(NamedTuple):
    at: float
    label: str


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    style: str
    title: str


class Dot(NamedTuple):
    x: float
    y: float
    style: str
    title: str


class Pin(NamedTuple):
    """A numbered disc beside a dot."""

    x: float
    y: float
    dot: Dot


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    marked: dict[float, str]
    """The values that have a tick, with their labels."""
    scale: Callable[[float], float] = float

    def at(self, value: float) -> float:
        low, high = self.scale(self.low), self.scale(self.high)
        return round(100 * (self.scale(value) - low) / (high - low), 2)

    @property
    def ticks(self) -> list[Tick]:
        return [Tick(self.at(value), label) for value, label in self.marked.items()]

    @property
    def ticks_by_width(self) -> dict[str, list[Tick]]:
        """For each class of width, every first, second or further tick, so that no two labels touch."""
        ticks = self.ticks
        thinned = [ticks[::step] for step in range(1, len(ticks) + 2)]
        return {name: next(some for some in thinned if _fit(some, width)) for name, width in _LEAST_WIDTHS.items()}


def _fit(ticks: list[Tick], width: int) -> bool:
    return all(
        (right.at - left.at) / 100 * width >= len(left.label + right.label) / 2 * _DIGIT_WIDTH + _LABEL_GAP
        for left, right in itertools.pairwise(ticks)
    )


def _short(value: float) -> str:
    for size, suffix in ((1e6, "M"), (1e3, "k")):
        if size <= value < size * 1000:
            return f"{value / size:g}{suffix}"
    return f"{value:g}"


def _round_numbers(low: float, high: float, digits: tuple[int, ...] = (1, 2, 5)) -> list[float]:
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    return [value for power in powers for digit in digits if low <= (value := digit * 10.0**power) <= high]


def linear_axis(title: str, highest: float, *, least_step: float = 1) -> Axis:
    """From 0 to the first round number that is not below the highest value."""
    least = max(highest / 5, least_step)
    step = _round_numbers(least, least * 10)[0]
    values = [step * place for place in range(max(math.ceil(highest / step), 1) + 1)]
    return Axis(title, 0, values[-1], {value: _short(value) for value in values})


def log_axis(title: str, low: float, high: float) -> Axis:
    for digits in ((1, 2, 5), (1, 3), (1,)):
        if len(values := _round_numbers(low, high, digits)) <= _MOST_TICKS:
            break
    values = values[:: math.ceil(len(values) / _MOST_TICKS) or 1]
    return Axis(title, low, high, {value: _short(value) for value in values}, math.log)


def column_axis(title: str, numbers: list[int]) -> Axis:
    """Column i spans from i to i + 1, and some columns carry their number."""
    every = math.ceil(len(numbers) / (2 * _MOST_TICKS if numbers[-1] < 100 else _MOST_TICKS - 2))
    spare = max(_MOST_TICKS - len(numbers), 0) / 2
    marked = {place + 0.5: f"{numbers[place]:,}" for place in range(0, len(numbers), every)}
    return Axis(title, -spare, len(numbers) + spare, marked)


@dataclass
class Plot:
    description: str
    x: Axis
    y: Axis
    legend: dict[str, str] = field(default_factory=dict)
    """What each style stands for."""
    boxes: list[Box] = field(default_factory=list)
    dots: list[Dot] = field(default_factory=list)
    pins: list[Pin] = field(default_factory=list)
    uprights: list[float] = field(default_factory=list)
    levels: list[float] = field(default_factory=list)

    def box(self, across: tuple[float, float], up: tuple[float, float], style: str, title: str = "") -> None:
        left, right = map(self.x.at, across)
        bottom, top = map(self.y.at, up)
        if up[1] > up[0]:
            height = max(top - bottom, 0.8)  # one utterance among a million still shows
            y = max(100 - bottom - height, 0)
            self.boxes.append(Box(left, round(y, 2), round(right - left, 2), round(height, 2), style, title))

    def column(self, place: int, up: tuple[float, float], style: str, title: str) -> None:
        self.box((place + 0.1, place + 0.9), up, style, title)

    def dot(self, x: float, y: float, style: str, title: str) -> None:
        self.dots.append(Dot(self.x.at(x), round(100 - self.y.at(y), 2), style, title))

    def pin_dots(self, count: int, height: int) -> None:
        """Number the first dots. Each pin takes the nearest place that is free in the narrowest plot, so in any."""
        scale = np.array([_LEAST_WIDTHS["narrow"], height]) / 100
        margin = _PIN_SPACING // 2
        free = np.stack(np.meshgrid(*(np.arange(margin, 100 * size - margin + 1, 2) for size in scale)), -1)
        free = free.reshape(-1, 2)
        targets = [np.array([dot.x, dot.y]) * scale for dot in self.dots[:count]]
        for target in targets:
            free = free[np.hypot(*(free - target).T) >= _PIN_FROM_DOT]
        for dot, target in zip(self.dots, targets):
            # A step to the side grows with the plot's width, and a step up or down does not.
            place = free[np.hypot(*((free - target) * [2, 1]).T).argmin()]
            x, y = (place / scale).round(2).tolist()
            self.pins.append(Pin(x, y, dot))
            free = free[np.hypot(*(free - place).T) >= _PIN_SPACING]
