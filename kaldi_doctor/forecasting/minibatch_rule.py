"""Minibatch rules such as `128,64`, `1:64` and `150=128,64/300=64,32`."""

import re
from typing import NamedTuple

Sizes = tuple[tuple[int, int], ...]
"""The allowed sizes, as inclusive ranges."""

LARGEST = 1_000_000

_SIZES = r"\d{1,9}(:\d{1,9})?(,\d{1,9}(:\d{1,9})?)*"
_RULE = rf"{_SIZES}|\d{{1,9}}={_SIZES}(/\d{{1,9}}={_SIZES})*"


class MinibatchRule(NamedTuple):
    clauses: tuple[tuple[int | None, Sizes], ...]
    """The eg size that each clause is meant for, if it names one, and its minibatch sizes."""

    @classmethod
    def parse(cls, text: str) -> "MinibatchRule":
        if not re.fullmatch(_RULE, text, re.ASCII):
            raise ValueError("expected sizes such as 128, 128,64, 1:64 or 150=128,64/300=64,32")
        clauses = []
        for clause in text.split("/"):
            eg_size, _, sizes = clause.rpartition("=")
            bounds = [[int(bound) for bound in size.split(":")] for size in sizes.split(",")]
            if not all(1 <= size[0] <= size[-1] <= LARGEST for size in bounds):
                raise ValueError(f"sizes must be from 1 to {LARGEST:,}, and ranges must rise")
            clauses.append((int(eg_size) if eg_size else None, tuple((size[0], size[-1]) for size in bounds)))
        eg_sizes = [eg_size for eg_size, _ in clauses]
        if 0 in eg_sizes or len(set(eg_sizes)) < len(eg_sizes):
            raise ValueError("the eg sizes before '=' must be positive and differ from each other")
        return cls(tuple(clauses))

    def __str__(self) -> str:
        return "/".join(
            ("" if eg_size is None else f"{eg_size}=")
            + ",".join(str(low) if low == high else f"{low}:{high}" for low, high in sizes)
            for eg_size, sizes in self.clauses
        )

    @property
    def largest(self) -> int:
        return max(high for _, sizes in self.clauses for _, high in sizes)

    def sizes_for(self, eg_size: int) -> Sizes:
        """The sizes of the clause that is nearest to the eg's frames, context included. The earlier one wins a tie."""
        return min(self.clauses, key=lambda clause: abs((clause[0] or 0) - eg_size))[1]

    def smallest_for(self, eg_size: int) -> int:
        return min(self.sizes_for(eg_size))[0]

    def halved(self) -> "MinibatchRule":
        """The rule with every size halved, which train.py uses in iteration 0."""
        return MinibatchRule(
            tuple(
                (eg_size, tuple((max(low // 2, 1), max(high // 2, 1)) for low, high in sizes))
                for eg_size, sizes in self.clauses
            )
        )

    def with_smaller_size(self) -> "MinibatchRule":
        """The rule with half of each clause's smallest size allowed too."""
        return MinibatchRule(
            tuple(
                (eg_size, (*sizes, (half, half)) if (half := min(sizes)[0] // 2) else sizes)
                for eg_size, sizes in self.clauses
            )
        )
