"""Read a shard of feats.scp, cmvn.scp or vad.scp."""

import functools
import itertools
import os
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kaldi_doctor.media.entries import LARGEST_OFFSET, run_starts
from kaldi_doctor.media.faults import Fault, Unusable
from kaldi_doctor.media.files import MediaFile, overlapped
from kaldi_doctor.media.matrices.headers import HEADER, decode_headers, gather, window_at
from kaldi_doctor.media.matrices.values import binary_values, text_at, text_values, what_else
from kaldi_doctor.media.readings import MatrixReadings, Shard, sparse_column
from kaldi_doctor.tables.arrays import Bytes, Flags, Ints
from kaldi_doctor.tables.column import WINDOW, Column, joined, padded_buffer

ROW_TOLERANCE = 3
"""How many rows a range may overshoot."""

_SWEEP = 1 << 18


def read_matrices(shard: Shard) -> MatrixReadings:
    """The entries are in `reading_order`."""
    return _ShardReader(shard).read()


class _ShardReader:
    def __init__(self, shard: Shard) -> None:
        self.shard = shard
        self.entries = entries = shard.entries
        self.count = count = len(shard.keys)
        self.vectors = shard.kind == "vector"
        self.offsets = np.maximum(entries.offsets, 0)
        self.key_width = min(shard.longest_key + 9, WINDOW) // 8 * 8
        self.details: dict[int, str] = {}
        self.total = np.full(count, np.nan) if shard.full else np.broadcast_to(np.nan, count)
        self._scratch = np.empty(_SWEEP, np.uint8).data
        self.piped = entries.piped & ~entries.refused
        self.runs = np.append(run_starts(entries.targets), count) if count else np.zeros(1, np.int64)

    def read(self) -> MatrixReadings:
        buffer, file_sizes, file_faults = self._gather()
        windows = buffer[: self.count * (self.key_width + HEADER)].reshape(self.count, self.key_width + HEADER)
        heads, available = windows[:, self.key_width :], file_sizes - self.offsets
        self.fault, self.rows, self.columns, self.sizes, self.compressed = decode_headers(
            heads, available, vectors=self.vectors
        )
        np.copyto(self.fault, file_faults, where=file_faults > 0)
        self.fault[self.entries.refused] = Fault.BAD_ENTRY
        is_text = self._sort_out_headless(heads, available)
        self._apply_ranges(np.flatnonzero(self.entries.ranged))
        self._read_values(is_text | (self.shard.full & (self.fault == Fault.NONE)), is_text)
        self._read_pipes()
        details = sparse_column(self.count, list(self.details), Column.of(self.details.values()))
        stored_keys = self._stored_keys(buffer, windows)
        return MatrixReadings(self.fault, details, self.rows, self.columns, stored_keys, self.total)

    def _gather(self) -> tuple[Bytes, Ints, Bytes]:
        """The bytes around each offset in one buffer, and for each entry the size and the fault of its file."""
        width, starts = self.key_width + HEADER, self.offsets - self.key_width

        def from_file(run: tuple[str, int, int]) -> tuple[bytes, int, int]:
            path, first, stop = run
            try:
                if "|" in path or path.startswith("~"):
                    raise Unusable(Fault.UNCHECKED if path.endswith("|") else Fault.BAD_ENTRY)
                with MediaFile(path) as file:
                    if stop - first == 1:
                        return window_at(file, int(starts[first]), width), file.size, Fault.NONE
                    return gather(file, starts[first:stop], width), file.size, Fault.NONE
            except Unusable as failure:
                if failure.detail:
                    self.details.update(dict.fromkeys(range(first, stop), failure.detail))
                return bytes(width * (stop - first)), 0, failure.fault

        bounds = self.runs.tolist()
        found = overlapped(from_file, list(zip(self.entries.targets.take(self.runs[:-1]), bounds, bounds[1:])))
        buffer = np.frombuffer(b"".join([*(part[0] for part in found), padded_buffer(0).data]), np.uint8)
        sizes, faults = (np.array([part[index] for part in found], np.int64) for index in (1, 2))
        return buffer, np.repeat(sizes, np.diff(self.runs)), np.repeat(faults.astype(np.uint8), np.diff(self.runs))

    def _sort_out_headless(self, heads: Bytes, available: Ints) -> Flags:
        """Say what stands where no binary header does, and return the rows that hold text matrices."""
        rows = np.flatnonzero(self.fault == Fault.DAMAGED)
        is_text = np.zeros(self.count, bool)
        if not len(rows):
            return is_text
        is_space = (heads[rows] == ord(" ")) | ((heads[rows] >= ord("\t")) & (heads[rows] <= ord("\r")))
        first = np.minimum(is_space.argmin(axis=1), HEADER - 2)
        is_text[rows] = (heads[rows, first] == ord("[")) & np.isin(heads[rows, first + 1], list(b" \t\r\n]"))
        rows = rows[~is_text[rows]]
        in_archive = self.entries.offsets[rows] >= 0
        self.fault[rows[in_archive]] = Fault.BAD_OFFSET
        self.fault[rows[(available[rows] < len(b"\0BCM2 ")) & (self.offsets[rows] < LARGEST_OFFSET)]] = Fault.CUT_SHORT
        for row in rows[~in_archive | (heads[rows, :3] == list(b"PKL")).all(axis=1)].tolist():
            self.details[row] = what_else(heads[row].tobytes())
        return is_text

    def _apply_ranges(self, rows: Ints) -> None:
        rows = rows[(self.fault[rows] == Fault.NONE) | (self.fault[rows] == Fault.NOT_FINITE)]
        first_row, last_row, first_column, last_column = self.entries.bounds[rows].T.astype(np.int64)
        height, width = self.rows[rows], self.columns[rows]
        fits = (last_row < height + np.int64(ROW_TOLERANCE)) & (first_row <= height) & (last_column < width)
        if self.vectors:
            fits &= last_column < 0
        self.fault[rows[~fits]] = Fault.BAD_RANGE
        self.rows[rows] = np.where(fits & (last_row >= 0), np.minimum(last_row + 1, height) - first_row, height)
        self.columns[rows] = np.where(fits & (last_column >= 0), last_column + 1 - first_column, width)
        self.fault[rows[self.rows[rows] == 0]] = Fault.EMPTY

    def _read_values(self, wanted: Flags, is_text: Flags) -> None:
        rows = np.flatnonzero(wanted)
        for group in np.split(rows, np.flatnonzero(np.diff(np.searchsorted(self.runs, rows, "right"))) + 1):
            if not len(group):
                continue
            # The header of a compressed matrix bounds its values, so its bytes only have to be readable.
            is_bounded = self.compressed[group] & (self.shard.kind == "matrix")
            try:
                with MediaFile(self.entries.targets[group[0]]) as file:
                    self._sweep(file, group[is_bounded])
                    for offset, sharing in itertools.groupby(group[~is_bounded].tolist(), self.offsets.item):
                        same = list(sharing)
                        size = None if is_text[same[0]] else self.sizes.item(same[0])
                        self._judge(same, functools.partial(self._stored, file, offset, size))
            except Unusable as failure:
                self._blame(group.tolist(), failure)

    def _stored(self, file: MediaFile, offset: int, size: int | None) -> NDArray[Any]:
        """Only a binary matrix has a known size."""
        if size is None:
            return text_values(text_at(file, offset), vector=self.vectors)
        if len(content := file.read(offset, size)) < size:
            raise Unusable(Fault.CUT_SHORT)
        return binary_values(content)

    def _sweep(self, file: MediaFile, rows: Ints) -> None:
        if not len(rows):
            return
        starts, ends = self.offsets[rows], self.offsets[rows] + self.sizes[rows]
        gaps = np.flatnonzero(starts[1:] - ends[:-1] > 4096)
        for start, end in zip(starts[np.append(0, gaps + 1)].tolist(), ends[np.append(gaps, -1)].tolist()):
            for place in range(start, end, _SWEEP):
                os.preadv(file.descriptor, [self._scratch[: end - place]], place)

    def _read_pipes(self) -> None:
        if not self.piped.any():
            return
        from kaldi_doctor.media.matrices.piped import piped_values
        from kaldi_doctor.media.shell import Programs, stages

        programs = Programs()
        for command, sharing in itertools.groupby(
            np.flatnonzero(self.piped).tolist(), self.entries.targets.__getitem__
        ):
            rows = list(sharing)
            try:
                missing = programs.first_missing(stages(command[:-1]))
            except Unusable:
                missing = None
            if missing:
                self._blame(rows, Unusable(Fault.NO_PROGRAM, missing))
            elif self.shard.full:
                self._judge(rows, functools.partial(piped_values, command[:-1], self.shard.time_limit, self.vectors))

    def _judge(self, rows: list[int], load: Callable[[], NDArray[Any]]) -> None:
        """Decode one stored matrix, and measure each entry that takes all or part of it."""
        try:
            whole = load()
        except Unusable as failure:
            self._blame(rows, failure)
            return
        for row in rows:
            if self.fault.item(row):  # text or a pipe, whose shape no header has told
                self._set_shape(row, whole)
            if self.fault.item(row):
                continue
            values = whole
            if self.entries.ranged[row]:
                top, _, left, _ = self.entries.bounds[row].tolist()
                values = whole[max(top, 0) :, max(left, 0) :][: self.rows[row], : self.columns[row]]
            if not np.isfinite(values).all():
                self.fault[row] = Fault.NOT_FINITE
            elif self.shard.full and self.shard.kind != "matrix":
                self.total[row] = values.sum(dtype=np.float64) if self.vectors else values[0, -1]

    def _set_shape(self, row: int, whole: NDArray[Any]) -> None:
        self.rows[row], self.columns[row] = whole.shape
        self.fault[row] = Fault.NONE if whole.size else Fault.EMPTY
        if self.entries.ranged[row]:
            self._apply_ranges(np.array([row]))

    def _blame(self, rows: list[int], failure: Unusable) -> None:
        self.fault[rows] = failure.fault
        self.details.update(dict.fromkeys(rows, failure.detail))

    def _stored_keys(self, buffer: Bytes, windows: Bytes) -> Column:
        """In an archive, a key and a space stand before each matrix."""
        keys, room = self.shard.keys, self.key_width - 1
        ends = np.arange(self.count) * windows.shape[1] + room
        own = Column(buffer, ends - np.minimum(keys.lengths, room), ends).equals(keys)
        rows = np.flatnonzero(~own)
        rows = rows[(self.fault[rows] == Fault.NONE) & ~self.entries.ranged[rows] & (windows[rows, room] == ord(" "))]
        before = windows[rows, :room]
        lengths = np.argmax(np.pad(before[:, ::-1], ((0, 0), (0, 1))) <= ord(" "), axis=1)
        data = np.concatenate([before.ravel(), padded_buffer(0)])
        ends = np.arange(1, len(rows) + 1) * room
        return sparse_column(self.count, rows, joined(Column(data, ends - lengths, ends)))
