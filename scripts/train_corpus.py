"""A tiny recipe directory, made by Kaldi's own scripts, in which every trainer finishes within seconds."""

import random
import shlex
import subprocess
from pathlib import Path

FEAT_DIM = 5
LENGTHS = range(45, 145, 9)

COMMON = shlex.split(
    """--stage -10 --cmd run.pl --use-gpu no --feat-dir data/train --trainer.num-chunk-per-minibatch 8
    --trainer.num-epochs 0.7 --trainer.optimization.num-jobs-final 1"""
)
CHAIN = shlex.split(
    """steps/nnet3/chain/train.py --lat-dir exp/lats --tree-dir exp/tree --dir exp/plain --egs.chunk-width 42
    --chain.lm-opts '--ngram-order=2 --no-prune-ngram-order=1' --egs.opts '--num-utts-subset 6'"""
)
FLAT_START = shlex.split(
    """steps/nnet3/chain/e2e/train_e2e.py --tree-dir exp/e2e --dir exp/plain_e2e
    --egs.opts '--num-utts-subset 6 --nj 2'"""
)

_LEXICON = {"one": "a b", "two": "b c", "three": "c a b"}
_HIDDEN = "relu-layer name=hidden dim=8 input=Append(-1,0,1)"
_OUTPUT = "output-layer name=output include-log-softmax=false dim={pdfs}"
_LDA = "fixed-affine-layer name=lda input=Append(-1,0,1) affine-transform-file=exp/{name}/configs/lda.mat"
_NETWORKS = {
    "plain": [_HIDDEN, _OUTPUT],
    "xent": [_HIDDEN, _OUTPUT, "output-layer name=output-xent input=hidden dim={pdfs}"],
    "narrow": [_HIDDEN, "output-layer name=output include-log-softmax=false dim=2"],
    "wide": [_HIDDEN, "tdnnf-layer name=deep dim=8 bottleneck-dim=4 time-stride=3", _OUTPUT],
    "ivectors": ["relu-layer name=hidden dim=8 input=Append(-1,0,1,ReplaceIndex(ivector,t,0))", _OUTPUT],
    "lda": [
        _LDA,
        "relu-layer name=hidden dim=8",
        _OUTPUT,
    ],
}
_SOFTMAX = "output-layer name=output dim={pdfs}"
_POOLING = ["relu-layer name=hidden dim=8 input=Append(-4,0,4)", "stats-layer name=stats config=mean+stddev(0:1:1:999)"]
_TWINS = [_OUTPUT, "output-layer name=output-default input=hidden include-log-softmax=false dim={pdfs}"]
_FRAME_LEVEL_NETWORKS = {
    "dnn": [_HIDDEN, _SOFTMAX],
    "dnn_ivectors": [_NETWORKS["ivectors"][0], _SOFTMAX],
    "rnn": [_LDA, "fast-lstm-layer name=lstm cell-dim=4 delay=-1", _SOFTMAX],
    "dense": [_HIDDEN, f"output-layer name=output include-log-softmax=false objective-type=quadratic dim={FEAT_DIM}"],
    "xvector": [*_POOLING, "output-layer name=output dim=12"],
    "xvector_narrow": [*_POOLING, "output-layer name=output dim=11"],
}
_CHAIN2_NETWORKS = {
    "chain2": [_HIDDEN, *_TWINS, "output-layer name=output-default-xent input=hidden dim={pdfs}"],
    "chain2_plain": [_HIDDEN, *_TWINS],
    "chain2_ivectors": [_NETWORKS["ivectors"][0], *_TWINS],
}
_PREPARE_OTHERS = """
mkdir data/speakers && cp data/train/feats.scp data/speakers
awk '{print $1, sprintf("p%02d", (NR - 1) / 4)}' data/train/utt2spk >data/speakers/utt2spk
utils/utt2spk_to_spk2utt.pl data/speakers/utt2spk >data/speakers/spk2utt
feat-to-len scp:data/speakers/feats.scp ark,t:data/speakers/utt2num_frames
gunzip -c exp/gmm/ali.*.gz | ali-to-pdf exp/gmm/final.mdl ark:- ark,scp:targets.ark,targets.scp
cp data/train/feats.scp dense.scp
tree-info exp/gmm/tree | sed -n 's/num-pdfs /num_targets=/p' | tee -a exp/{dnn,rnn,dnn_ivectors}/configs/vars
for dir in exp/chain2*; do
  mkdir $dir/{init,den_fsts} && cp exp/tree/tree $dir/default.tree
  copy-transition-model exp/tree/final.mdl $dir/init/default_trans.mdl
  chain-make-den-fst $dir/{default.tree,init/default_trans.mdl} exp/stopped/phone_lm.fst \\
    $dir/den_fsts/default.{den,normalization}.fst
  nnet3-init $dir/configs/final.config $dir/init/default.raw
  printf 'frame_subsampling_factor 3\\nlangs default\\n' | cat - $dir/configs/vars | tr = ' ' >$dir/init/info.txt
done
"""
_PREPARE = """
copy-feats ark:feats.txt ark,scp:feats.ark,data/train/feats.scp
copy-feats ark:ivectors.txt ark,scp:ivectors.ark,exp/iv/ivector_online.scp
utils/utt2spk_to_spk2utt.pl data/train/utt2spk >data/train/spk2utt
compute-cmvn-stats --spk2utt=ark:data/train/spk2utt scp:data/train/feats.scp ark,scp:cmvn.ark,data/train/cmvn.scp
utils/prepare_lang.sh --position-dependent-phones false --num-sil-states 3 data/dict one data/tmp data/lang
steps/train_mono.sh --nj 2 --num-iters 4 --totgauss 20 data/train data/lang exp/mono
steps/align_si.sh --nj 2 data/train data/lang exp/mono exp/gmm
mkdir exp/lats && cp exp/gmm/{final.mdl,tree,phones.txt,num_jobs} exp/lats
for job in 1 2; do
  utils/sym2int.pl -f 2- data/lang/words.txt data/train/split2/$job/text |
    compile-train-graphs --transition-scale=1.0 --self-loop-scale=0.1 exp/gmm/{tree,final.mdl} \\
      data/lang/L.fst ark:- ark:graphs
  apply-cmvn --utt2spk=ark:data/train/utt2spk scp:data/train/cmvn.scp scp:data/train/split2/$job/feats.scp ark:- |
    add-deltas ark:- ark:- |
    gmm-latgen-faster --determinize-lattice=false --lattice-beam=2 exp/gmm/final.mdl ark:graphs ark:- ark:- |
    lattice-determinize-pruned ark:- ark:- | gzip >exp/lats/lat.$job.gz
done
cp -r data/lang data/lang_chain
steps/nnet3/chain/gen_topo.py $(cat data/lang/phones/{nonsilence,silence}.csl) >data/lang_chain/topo
steps/nnet3/chain/build_tree.sh --frame-subsampling-factor 3 --context-opts '--context-width=2 --central-position=1' \\
  12 data/train data/lang_chain exp/gmm exp/tree
steps/nnet3/chain/e2e/prepare_e2e.sh --nj 2 data/train data/lang_chain exp/e2e
gunzip -c exp/tree/ali.*.gz | ali-to-phones exp/tree/final.mdl ark:- ark:- |
  chain-est-phone-lm --ngram-order=2 --no-prune-ngram-order=1 ark:- exp/e2e/phone_lm.fst
"""


def shell(folder: Path, script: str, *, check: bool = True) -> subprocess.CompletedProcess[str]:
    command = ["bash", "-ec", f". ./path.sh\n{script}"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", timeout=600)
    if check and done.returncode:
        raise RuntimeError(f"this failed in {folder}:\n{script}\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done


def build(folder: Path, kaldi: Path) -> None:
    """Besides the inputs, it holds a run that stopped before combine and one that finished and was cleaned up."""
    for name, lines in _tables().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("".join(f"{line}\n" for line in lines))
    for name in ("utils", "steps"):
        (folder / name).symlink_to(kaldi.resolve() / "egs/wsj/s5" / name)
    (folder / "sid").symlink_to(kaldi.resolve() / "egs/sre08/v1/sid")
    shell(folder, _PREPARE)
    for name, layers in _NETWORKS.items():
        _network(folder, name, layers, "tree")
    _network(folder, "plain_e2e", _NETWORKS["plain"], "e2e")
    _network(folder, "plain_gmm", _NETWORKS["plain"], "gmm")
    train = shlex.join([*CHAIN, *COMMON, "--trainer.num-epochs=1"])
    shell(folder, "cp -r exp/plain exp/stopped; cp -r exp/plain exp/finished")
    shell(folder, f"{train} --dir exp/stopped --cleanup false --trainer.frames-per-iter 3000; rm exp/stopped/final.mdl")
    shell(folder, f"{train} --dir exp/finished; rm -r data/train/split* exp/mono feats.txt ivectors.txt")
    for tree, networks in (("gmm", _FRAME_LEVEL_NETWORKS), ("tree", _CHAIN2_NETWORKS)):
        for name, layers in networks.items():
            _network(folder, name, layers, tree)
    shell(folder, _PREPARE_OTHERS)


def _network(folder: Path, name: str, layers: list[str], tree: str) -> None:
    pdfs = shell(folder, f"tree-info exp/{tree}/tree").stdout.split()[1]
    inputs = ["input dim=2 name=ivector"] if name.endswith("ivectors") else []
    (folder / "xconfig").write_text(
        "\n".join([*inputs, f"input dim={FEAT_DIM} name=input", *layers]).format(pdfs=pdfs, name=name)
    )
    shell(folder, f"steps/nnet3/xconfig_to_configs.py --xconfig-file xconfig --config-dir exp/{name}/configs")


def _tables() -> dict[str, list[str]]:
    rng = random.Random(0)
    frames = {f"s{speaker}-{number:02}": rng.choice(LENGTHS) for speaker in range(4) for number in range(12)}
    words = {utt: rng.choices(list(_LEXICON), k=count // 40) for utt, count in frames.items()}

    def matrix(utt: str, means: list[int], dim: int) -> str:
        rows = (" ".join(f"{rng.gauss(3 * (mean == column), 1):.2f}" for column in range(dim)) for mean in means)
        return f"{utt} [\n" + "\n".join(rows) + " ]"

    def features(utt: str) -> str:
        phones = ["sabc".index(phone) for word in words[utt] for phone in _LEXICON[word].split()]
        return matrix(utt, [phones[frame * len(phones) // frames[utt]] for frame in range(frames[utt])], FEAT_DIM)

    return {
        # The egs scripts wait for network disks.
        "path.sh": ["export PATH=$PWD/utils:$PATH LC_ALL=C OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1", "sleep() { :; }"],
        "feats.txt": list(map(features, frames)),
        "ivectors.txt": [matrix(utt, [0] * -(-count // 10), 2) for utt, count in frames.items()],
        "exp/iv/ivector_period": ["10"],
        "data/train/utt2spk": [f"{utt} {utt[:2]}" for utt in frames],
        "data/train/text": [f"{utt} {' '.join(words[utt])}" for utt in frames],
        "data/train/utt2dur": [f"{utt} {count / 100 + 0.02:.2f}" for utt, count in frames.items()],
        "data/train/frame_shift": ["0.01"],
        "data/train/allowed_lengths.txt": list(map(str, LENGTHS)),
        "data/dict/lexicon.txt": [f"{word} {phones}" for word, phones in _LEXICON.items()],
        "data/dict/nonsilence_phones.txt": ["a", "b", "c"],
        "data/dict/silence_phones.txt": ["s"],
        "data/dict/optional_silence.txt": ["s"],
    }
