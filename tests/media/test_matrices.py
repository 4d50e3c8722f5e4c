import pickle
import random
import struct
from pathlib import Path

import numpy as np
import pytest
from media_support import archive, directory, faults, matrix, measure, numbered, shell
from support import need

from kaldi_doctor.media.entries import parse_entries, reading_order
from kaldi_doctor.media.faults import Fault
from kaldi_doctor.tables.column import Column

KINDS = {"float": {}, "text": {"text": True}, **{f"CM{m}": {"compression_method": m} for m in (2, 3, 5)}}
RANGES = ["0:9", "3:3", "0:12", "0:13", "10:11", "11:12", ":", ":,1:2", "2:5,:", "2:5,0:4", "2:5,0:5", "2:5, 1:+2"]
RANGES += ["3:", ":,:3", "3", "5:2", "-1:4", "0:8:2", "", "0:3,", "0:3,0:1,0:1", "0:99999999999"]


def read(entries, **settings):
    directory({"feats.scp": numbered(entries)})
    return measure(**settings).features


@pytest.mark.parametrize("level", ["headers", "full"])
def test_every_kind_of_matrix_in_any_order(level):
    rng, shapes = random.Random(5), {}
    for kind, how in [*KINDS.items(), ("double", {})]:
        # Large matrices are read with a call each, small ones a block at a time.
        for columns in (3, 700):
            matrices = numbered(matrix(rng.randint(1, 30), columns) for _ in range(40))
            matrices = {key: values.astype(float) if kind == "double" else values for key, values in matrices.items()}
            entries = archive(f"{kind}{columns}.ark", matrices, **how)
            shapes |= {entries[key]: values.shape for key, values in matrices.items()}
    entries = rng.sample(list(shapes), len(shapes))
    features = read(entries, level=level)
    assert set(faults(features)) == {Fault.NONE}
    assert list(zip(features.rows, features.columns)) == [shapes[entry] for entry in entries]


@pytest.mark.parametrize("kind", ["float", "text", "CM2"])
def test_ranges_as_kaldi_takes_them(kind):
    need("feat-to-len")
    (entry,) = archive("a.ark", {"a": matrix(10)}, **KINDS[kind]).values()
    entries = [f"{entry}[{text}]" for text in RANGES]
    real = []
    for ranged in entries:
        printed = shell(f"echo 'a {ranged}' | feat-to-len scp:- ark,t:-", check=False).split()
        real.append(int(printed[1]) if printed else 0)
    for level in ("headers", "full"):
        features = read(entries, level=level)
        assert dict(zip(RANGES, np.where(features.known, features.rows, 0))) == dict(zip(RANGES, real))


def test_entries_are_taken_apart():
    values = ["a:12", "a:b", "a 1:2:003[4:5,6:7]", "cat x:1 |[:,2:3]", ":5", "7", "a[1:2]x"]
    entries = parse_entries(Column.of(values))
    assert list(entries.targets) == ["a", "a:b", "a 1:2", "cat x:1 |", "", "7", "a[1:2]x"]
    assert list(entries.offsets) == [12, -1, 3, -1, 5, -1, -1]
    assert entries.bounds[2:4].tolist() == [[4, 5, 6, 7], [-1, -1, 2, 3]]


def test_archives_are_read_once_and_front_to_back():
    assert reading_order(parse_entries(Column.of(["b:1", "b:9", "a:2"]))) is None
    assert list(reading_order(parse_entries(Column.of(["b:9", "a:5", "b:1", "a:2"])))) == [2, 0, 3, 1]


def test_nan_and_inf_within_the_range_only():
    values = matrix(10)
    values[7, 3] = np.inf
    entries = [*archive("a.ark", {"a": values}).values(), *archive("t.ark", {"a": values}, text=True).values()]
    entries = [entry + part for entry in entries for part in ("", "[0:6]", "[:,0:2]", "[7:7,3:3]")]
    assert faults(read(entries, level="full")) == [Fault.NOT_FINITE, Fault.NONE, Fault.NONE, Fault.NOT_FINITE] * 2
    Path("c.mat").write_bytes(b"\0BCM3 " + struct.pack("<ffii", 0, np.nan, 1, 1) + b"x")
    assert faults(read(["c.mat"])) == [Fault.NOT_FINITE]


@pytest.mark.parametrize("level", ["headers", "full"])
def test_absurd_sizes_and_offsets_are_refused_unread(level):
    for name, (rows, columns) in {"huge": (2**31 - 1, 2**31 - 1), "negative": (-4, 5), "long": (10**6, 40)}.items():
        Path(name).write_bytes(b"\0BFM " + struct.pack("<bibi", 4, rows, 4, columns) + bytes(100))
    features = read(["huge", "negative", "long", f"long:{'9' * 30}", "long:5000"], level=level)
    assert faults(features) == [Fault.TOO_LARGE, Fault.TOO_LARGE, Fault.CUT_SHORT, Fault.BAD_OFFSET, Fault.CUT_SHORT]


def test_pickles_are_named_and_never_loaded():
    class Marker:
        def __reduce__(self):
            return open, ("unpickled", "w")

    Path("a.ark").write_bytes(b"a PKL" + pickle.dumps(Marker()))
    features = read(["a.ark:2", "tail -c +3 a.ark |"], level="full")
    assert faults(features) == [Fault.BAD_OFFSET, Fault.DAMAGED]
    assert all("pickle" in detail for detail in features.detail)
    assert not Path("unpickled").exists()


def test_pipes_run_at_level_full_only():
    archive("a.ark", {"a": matrix(10)})
    pipe = "tail -c +3 a.ark |"
    entries = [pipe, pipe + "[2:4]", pipe + " head -c 50 |", "false |", "no-such-program |"]
    assert faults(read(entries)) == [*[Fault.UNCHECKED] * 4, Fault.NO_PROGRAM]
    features = read(entries, level="full")
    assert faults(features) == [Fault.NONE, Fault.NONE, Fault.CUT_SHORT, Fault.PIPE_FAILED, Fault.NO_PROGRAM]
    assert list(features.rows[:2]) == [10, 3]
    endless = read([f"{pipe} cat - /dev/zero |", "yes |", "echo '[ 1 2 ]'; yes |"], level="full")
    assert (faults(endless), list(endless.rows[::2])) == ([Fault.NONE, Fault.DAMAGED, Fault.NONE], [10, 1])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("level", ["headers", "full"])
def test_mutated_archives_never_crash(level):
    rng, entries = random.Random(6), []
    seeds = [Path(archive(kind, {"a": matrix(6)}, **how)["a"][:-2]).read_bytes() for kind, how in KINDS.items()]
    seeds.append(Path(archive("vector", {"a": matrix(6)[:, 0]})["a"][:-2]).read_bytes())
    for index in range(1500):
        content = bytearray(rng.choice(seeds))
        place = rng.randrange(30)
        content[place : place + rng.choice([1, 4])] = rng.choice([rng.randbytes(1), b"\xff\xff\xff\x7f", bytes(4), b""])
        Path(f"{index}.ark").write_bytes(content[: rng.randrange(len(content))] if rng.random() < 0.2 else content)
        entries.append(f"{index}.ark:2" + rng.choice(["", "", "[1:7]", "[0:2,1:3]"]))
    directory(dict.fromkeys(("feats.scp", "vad.scp"), numbered(entries)) | {"cmvn.scp": numbered(entries)})
    measured = measure(level=level)
    for readings in (measured.features, measured.matrices("vad.scp"), measured.matrices("cmvn.scp")):
        assert {Fault.NONE, Fault.BAD_OFFSET, Fault.CUT_SHORT, Fault.FORMAT} <= set(faults(readings))
        assert (readings.rows[readings.fault == 0] > 0).all()
