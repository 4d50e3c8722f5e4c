"""Seeded corpora for the forecast, and the least that real Kaldi needs to make egs from them."""

import re
import struct
import subprocess

import numpy as np
from support import speaker_tables, write_tables

SMALL_RUN = [
    *("--trainer.optimization.num-jobs-initial", "1", "--trainer.optimization.num-jobs-final", "2"),
    *("--trainer.num-epochs", "1", "--trainer.frames-per-iter", "100000", "--nj", "4"),
    *("--egs.chunk-width", "140,100,160", "--trainer.num-chunk-per-minibatch", "32,16"),
]

_TOPOLOGY = """<Topology> <TopologyEntry> <ForPhones> 1 </ForPhones>
<State> 0 <ForwardPdfClass> 0 <SelfLoopPdfClass> 1 <Transition> 0 0.5 <Transition> 1 0.5 </State>
<State> 1 </State> </TopologyEntry> </Topology>
"""


def lengths(count=900, median=400, speakers=12, seed=0):
    """Frame counts by utterance, in table order."""
    rng = np.random.default_rng(seed)
    frames = np.maximum(rng.lognormal(np.log(median), 0.45, count).astype(int), 12)
    owners = np.sort(rng.integers(speakers, size=count))
    return {f"s{owner:03d}-{number:05d}": int(n) for number, (owner, n) in enumerate(zip(owners, frames))}


def write_data(folder, frames, **others):
    tables = {
        "utt2num_frames": [f"{utt} {n}" for utt, n in frames.items()],
        "utt2dur": [f"{utt} {n / 100 + 0.02:.2f}" for utt, n in frames.items()],
        "frame_shift": ["0.01"],
    }
    return write_tables(folder, speaker_tables(frames) | tables | others)


def write_matrices(path, rows, dim=2):
    """An archive of zeros, and the lines of its scp."""
    lines = []
    with open(path, "wb") as archive:
        for key, count in rows.items():
            archive.write(f"{key} ".encode())
            lines.append(f"{key} {path}:{archive.tell()}")
            archive.write(b"\0BFM " + struct.pack("<bibi", 4, count, 4, dim) + bytes(4 * count * dim))
    return lines


def lattice_bytes(frames):
    """Compact lattices of one phone, with all frames on their one arc."""

    def weight(labels):
        return struct.pack(f"<ffi{len(labels)}i", 0, 0, len(labels), *labels)

    head = b"\xd6\xfd\xb2\x7e\x06\0\0\0vector\x10\0\0\0compactlattice44" + struct.pack("<iiQqqq", 2, 0, 3, 0, 2, 0)
    start = struct.pack("<ffiqii", np.inf, np.inf, 0, 1, 1, 1)
    end = struct.pack("<i", 1) + weight([]) + struct.pack("<q", 0)
    return b"".join(f"{utt} ".encode() + head + start + weight([2] + [1] * (n - 1)) + end for utt, n in frames.items())


def shell(command, cwd):
    return subprocess.run(command, shell=True, cwd=cwd, capture_output=True, text=True, errors="replace")


def write_model(folder):
    """A one-phone chain model under the names that get_egs.sh expects."""
    write_tables(folder, {"topo": _TOPOLOGY, "phones": "a 1 1 1\nb 1\n"})
    done = shell(
        "gmm-init-mono topo 2 final.mdl tree && copy-transition-model final.mdl 0.trans_mdl && "
        "chain-est-phone-lm ark:phones lm.fst && chain-make-den-fst tree 0.trans_mdl lm.fst den.fst normalization.fst",
        folder,
    )
    assert done.returncode == 0, done.stderr


def real_merge(egs, rule, cwd):
    """The egs, minibatches and discards that nnet3-chain-merge-egs reports."""
    log = shell(f"nnet3-chain-merge-egs --minibatch-size={rule} ark:{egs} ark:/dev/null", cwd).stderr
    count, minibatches = re.search(r"Processed (\d+) egs of avg. size \S+ into (\d+) ", log).groups()
    return int(count), int(minibatches), sum(map(int, re.findall(r"d=(\d+)\}", log)))
