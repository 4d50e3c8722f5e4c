"""Seeded corpora for the forecast, and the least that real Kaldi needs to make egs from them."""

import gzip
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


def graph_bytes(phones):
    """A chain of one arc for each phone, behind an arc that takes no frame."""
    head = b"\xd6\xfd\xb2\x7e\x06\0\0\0vector\x08\0\0\0standard" + struct.pack("<iiQqqq", 2, 0, 3, 0, phones + 2, 0)
    states = (struct.pack("<fqiifi", float("inf"), 1, min(state, 1), 0, 0, state + 1) for state in range(phones + 1))
    return head + b"".join(states) + struct.pack("<fq", 0, 0)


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


SOUND_RUN = [
    *("--stage=-10", "--cmd=run.pl", "--use-gpu=no", "--lat-dir=lats", "--tree-dir=tree", "--dir=exp"),
    *("--egs.chunk-width=60", "--trainer.num-chunk-per-minibatch=8", "--egs.opts=--num-utts-subset 10"),
    *("--trainer.num-epochs=2", "--trainer.optimization.num-jobs-final=1"),
]
RUN_FRAMES = lengths(80, median=200, speakers=4)


def text_model(states=1, phone=1):
    """One phone, with two pdfs if it has one state and otherwise a pdf for each."""
    hmm = "".join(f"<State> {n} <Transition> {n} 0.5 <Transition> {n + 1} 0.5 </State>\n" for n in range(states))
    topology = f"<TopologyEntry> <ForPhones> {phone} </ForPhones>\n{hmm}<State> {states} </State> </TopologyEntry>"
    tuples = "".join(f"{phone} {state} {state} {state + (states == 1)}\n" for state in range(states))
    return (
        f"<TransitionModel> <Topology> {topology} </Topology>\n<Tuples> {states}\n{tuples}</Tuples> </TransitionModel>"
    )


def text_tree(leaves):
    table = " ".join(f"CE {leaf}" for leaf in range(leaves))
    return f"ContextDependency 1 0 ToPdf TE -1 {leaves} ( {table} ) EndContextDependency"


def network_config(pdfs=2, source="Append(Offset(input, -1), input)"):
    return [
        "input-node name=input dim=2",
        f"component name=last type=AffineComponent input-dim=4 output-dim={pdfs}",
        f"component-node name=last component=last input={source}",
        "output-node name=output input=last objective=linear",
    ]


def write_sound_run():
    """In the working directory: data, lats, tree and exp, in which the forecast finds all that SOUND_RUN needs."""
    speakers = dict.fromkeys((utt[:4] for utt in RUN_FRAMES), 2)
    scps = {"feats.scp": write_matrices("feats.ark", RUN_FRAMES), "cmvn.scp": write_matrices("cmvn.ark", speakers, 3)}
    write_data("data", RUN_FRAMES, **scps)
    shared = {"final.mdl": text_model(), "num_jobs": [1], "phones.txt": ["<eps> 0", "a 1"]}
    alignment = b"utt \0B" + struct.pack("<bibibi", 4, 2, 4, 2, 4, 1)
    write_tables("lats", {**shared, "lat.1.gz": gzip.compress(lattice_bytes(RUN_FRAMES))})
    write_tables("tree", {**shared, "tree": text_tree(2), "ali.1.gz": gzip.compress(alignment)})
    contexts = ["model_left_context=1", "model_right_context=0"]
    write_tables("exp/configs", {"vars": contexts, "final.config": network_config()})


def egs_bytes(count, width=60, left=2, right=1, pdfs=2):
    """Only those parts of each eg that give its type."""
    features = b"<NnetIo> input <I1V> " + struct.pack("<bib", 4, left + width + right, -left)
    output = b"<NnetChainSup> output <I1V> " + struct.pack("<bibb", 4, width // 3, 0, 3)
    return (b"eg \0B" + features + output + b"<LabelDim> " + struct.pack("<bi", 4, pdfs) + b"</Nnet3ChainEg> ") * count


def write_stopped_run():
    """Adds to the sound run what a trainer leaves that has done 4 iterations on two archives of 40 and 20 egs."""
    info = {"num_archives": 2, "feat_dim": 2, "left_context": 2, "right_context": 1, "frames_per_eg": 60}
    files = {"cegs.1.ark": 40, "cegs.2.ark": 20, "combine.cegs": 12, "valid_diagnostic.cegs": 9}
    write_tables("exp/egs/info", {name: [value] for name, value in info.items()})
    write_tables("exp/egs", {name: egs_bytes(count) for name, count in files.items()})
    nodes = "\n".join(line for line in network_config() if "-node" in line)
    model = f"{text_model()}<Nnet3>\n{nodes}\n\n<NumComponents> 1 <ComponentName> last <BiasParams> [ 0 0 ] </Nnet3>"
    graphs = dict.fromkeys(["den.fst", "normalization.fst"], graph_bytes(1))
    made = {"tree": text_tree(2), "0.trans_mdl": text_model(), "log/train.0.1.log": "", "4.mdl": model}
    write_tables("exp", graphs | made)
