"""Seeded set-ups for x-vectors, plain nnet3 and chain2, and the real commands behind their joint command lines.

The notation is that of train_setups.py. `{a|b}` is a choice, and what follows `!` is a shell command.
`EARLIER` is the same run with further options, which is made first.
"""

import random
import shlex

from train_setups import Setup, changed

_CPU_SECONDS = 2
"""allocate_egs.py needs a fraction of a second of CPU time for this corpus, unless it never ends."""

_OPT = "--trainer.optimization"
_PYTHON = f"--stage -10 --cmd run.pl --use-gpu no {_OPT}.num-jobs-final 1 --trainer.num-jobs-compute-prior 1"
_XVECTOR = f"""--trainer-script xvector {_PYTHON} --feat-dir data/speakers --dir exp/xvector --egs.dir exp/xvector/egs
    --egs.frames-per-eg 1 --trainer.num-epochs 1 {_OPT}.minibatch-size 8 --num-heldout-utts 5 --num-repeats 2
    --min-frames-per-chunk 20 --max-frames-per-chunk 45 --frames-per-iter 3000"""
_SUBSETS = "--num-utts-subset 5 --nj 2"
_NNET3 = f"{_PYTHON} --feat-dir data/train --egs.opts '{_SUBSETS}'"
_DNN = f"{_NNET3} --dir exp/dnn --trainer.num-epochs 0.26 {_OPT}.minibatch-size 32"
_RNN = (
    f"{_NNET3} --dir exp/rnn --trainer.num-epochs 2 --trainer.rnn.num-chunk-per-minibatch 32 --egs.chunk-left-context 3"
)
_SPARSE = "--targets-scp targets.scp --use-dense-targets false"
_CHAIN2 = """--trainer-script chain2 --use-gpu no --feat-dir data/train --lat-dir exp/lats --dir exp/chain2
    --frames-per-chunk 33,24 --left-context 2 --right-context 2 --num-blocks 4 --minibatch-size 8 --num-epochs 0.7"""

_FOR_XVECTOR = f"""
--max-frames-per-chunk {{54|63|80|100|130}} --num-heldout-utts {{2|4|9}}
--min-frames-per-chunk {{60|90|120}} --max-frames-per-chunk {{120|140}} --num-heldout-utts 1
--num-repeats {{1|3|5}} --frames-per-iter {{1000|5000|8000}} --nj {{1|2}} --trainer.num-epochs 0.5
{_OPT}.minibatch-size {{16|24|32|64|64,16|4:16|40=16/80=8}}
{_OPT}.num-jobs-final {{2|3|4|6}} {_OPT}.num-jobs-initial {{1|2}}
--num-heldout-utts {{20|30|47|48|100}} --num-diagnostic-archives {{1|2|4}}
--min-frames-per-chunk {{1|3|6|8|9|50}} --frames-per-iter-diagnostic {{1000|100000}}
--{{egs.frames-per-eg 8|frames-per-iter 900|frames-per-iter-diagnostic 500|trainer.num-epochs 0.2|stage 0}}
--compute-average-posteriors true --num-repeats {{6|11}} --frames-per-iter 30000
--dir exp/{{xvector_narrow|dnn}}
{_OPT}.{{proportional-shrink 2000|momentum 0.5|do-final-combination false}} --trainer.dropout-schedule 0,0.1@0.5,0
! {{rm|sed -i 3d|sed -i 's/ .*/ 140/'}} data/speakers/utt2num_frames
--max-frames-per-chunk {{45|70}} --compress false ! thin data/speakers {{46,48|2,4|1~2}}
--stage {{1|2|3}} ! EARLIER --stage -1 --{{cleanup false|exit-stage 1|exit-stage 2}}
! sed -i '{{s/$/\\r/|$G|1s/^/\\xef\\xbb\\xbf/}}' data/speakers/{{utt2spk|spk2utt|utt2num_frames}}
"""
_FOR_FRAME_LEVEL = f"""
--trainer.samples-per-iter {{60|100|150|250}} --trainer.srand {{0|5}} --trainer.num-jobs-compute-prior {{1|2|10}}
--egs.opts '--num-utts-subset {{3|11|12|300}} --nj {{1|3|4|5}}'
{_OPT}.num-jobs-final {{2|3}} --trainer.samples-per-iter {{90|170|400000}}
MINIBATCH {{8:32|128,64|256|512|20=16/40=8|32,4:8}}
--egs.opts '{_SUBSETS} --num-{{frames-diagnostic 4|train-frames-combine 70|valid-frames-combine 90}}'
--dir exp/dnn_ivectors --feat.online-ivector-dir exp/iv ! {{true|sed -i 3,9d exp/iv/ivector_online.scp}}
--{{stage -4|stage -2|trainer.num-epochs 0.01|trainer.prior-subset-size 100|exit-stage 1|dir exp/narrow}}
--stage {{-3|-1|0|1|2}} ! EARLIER --stage -10 --{{cleanup false|exit-stage 1|cleanup.remove-egs true}}
--stage {{-1|1}} MINIBATCH {{16|1024}} ! EARLIER --stage -10 --exit-stage 1 MINIBATCH 32
"""
_FOR_DNN = f"""
--egs.frames-per-eg {{4|13|30|50|140}} --trainer.num-epochs {{0.08|0.3}}
--egs.opts '{_SUBSETS} --{{frame-subsampling-factor 3|generate-egs-scp true|compress false}}'
"""
_FOR_RNN = """
--egs.chunk-width {20,15,30|12,9|30,20|10,14,17|60} --trainer.samples-per-iter {200|20000}
--egs.chunk-width {10|14,10} --egs.chunk-{left-context-initial|right-context 2 --egs.chunk-right-context-final} 0
--dir exp/dnn
"""
_FOR_ALIGNED = """
! rewrite_alignments {1|2} {'sed 2,5d'|'sed "3s/ [0-9]* $//"'|'cut -d" " -f1-70'|tac}
! {rm exp/gmm/phones.txt|echo 5 >exp/gmm/num_jobs|truncate -s 100 exp/gmm/ali.2.gz|truncate -s 100 exp/gmm/tree}
"""
_FOR_RAW = """
--targets-scp dense.scp --use-dense-targets true --dir exp/{dense|dense|dnn} ! {true|sed -i 4,9d dense.scp}
--compute-average-posteriors true ! {true|sed -i 1,24d targets.scp|sed -i /num_targets/d exp/?nn/configs/vars}
"""
_FOR_CHAIN2 = """
--frames-per-chunk {30|42|102|42,30|60,42,30|21,15|120,30} --srand {0|3}
--frames-per-job {900|1500|2500} --num-blocks {1|7|30|64} --process-nj {1|3} --num-epochs 0.4
--frames-per-job {1000|2000} --minibatch-size {16|32|32,16|48} --process-shuffle-buffer-size {5|20} --num-epochs 0.4
--num-utts-subset {2|10|25|35} --frames-per-chunk {33,24|18,24}
--num-blocks {100|256} --process-nj {5|200}
--num-epochs {0.1|0.4|1} --num-jobs-final {1|2|4}
--{left|right}-context {0|1} --num-epochs {0.7|1}
--left-context-initial {0|3} --right-context-final {-1|3} --frames-per-chunk {15,12|33,24}
--num-repeats {2|3} --frames-per-job 3000 --num-epochs 0.3 --raw-srand {1|2} --process-srand {4|9}
--dir exp/chain2_{plain|plain --xent-regularize 0|ivectors|ivectors --xent-regularize 0}
--dir exp/chain2_ivectors --xent-regularize 0 --online-ivector-dir exp/iv ! echo {1|1|} >exp/iv/final.ie.id
--stage {1|2|3} --num-epochs 1 ! EARLIER --stage -2
--cmvn-opts '--norm-{means=true|means=false|vars=true --norm-means=false}' ! {true|sed -i 2d data/train/cmvn.scp}
--num-utts-subset {8|30} --frames-per-chunk 15,12 ! groups_of 3
--{max-models-combine 0|alignment-subsampling-factor 1|constrained false|lat-dir exp/gmm|minibatch-size 128|stage -1}
! {rm exp/chain2/init/default.raw|truncate -s 100 exp/lats/lat.2.gz|reorder_lattices 1 'sed 2d'}
"""

_ALIGNED = "--ali-dir exp/gmm"
_DNN_KINDS = _FOR_FRAME_LEVEL.replace("MINIBATCH", f"{_OPT}.minibatch-size") + _FOR_DNN
_RNN_KINDS = _FOR_FRAME_LEVEL.replace("MINIBATCH", "--trainer.rnn.num-chunk-per-minibatch") + _FOR_RNN
_FAMILIES = {
    "xvector": [(_XVECTOR, _FOR_XVECTOR)],
    "nnet3": [
        (f"steps/nnet3/train_dnn.py {_DNN} {_ALIGNED}", _DNN_KINDS + _FOR_ALIGNED),
        (f"steps/nnet3/train_rnn.py {_RNN} {_ALIGNED}", _FOR_ALIGNED + _RNN_KINDS),
        (f"steps/nnet3/train_raw_dnn.py {_DNN} {_SPARSE}", _FOR_RAW + _FOR_DNN + _DNN_KINDS),
        (f"steps/nnet3/train_raw_rnn.py {_RNN} {_SPARSE}", _FOR_RNN + _FOR_RAW + _RNN_KINDS),
    ],
    "chain2": [(_CHAIN2, _FOR_CHAIN2)],
}
FAMILIES = tuple(_FAMILIES)


def other_setup(family: str, seed: int) -> Setup:
    """Successive seeds go through the scripts and the kinds of change in turn. Most also leave out some utterances."""
    rng = random.Random(f"{family} {seed}")
    turn, place = divmod(seed, len(_FAMILIES[family]))
    base, text = _FAMILIES[family][place]
    kinds = list(dict.fromkeys(filter(None, text.splitlines())))
    thinning = [
        f"! thin data/{'speakers' if family == 'xvector' else 'train'} {rng.randrange(1, 9)}~{rng.randrange(9, 30)}"
    ]
    # The lattices' jobs are those of the whole corpus, so chain2 keeps all its utterances.
    command, damage = changed(shlex.split(base), [*thinning[: family != "chain2"], kinds[turn % len(kinds)]], rng)
    if damage and damage[-1].startswith("EARLIER"):
        damage[-1] = real_commands([*command, *shlex.split(damage[-1])[1:]])
    return Setup(command, damage)


_XVECTOR_EGS = """
    compress frames-per-iter frames-per-iter-diagnostic max-frames-per-chunk min-frames-per-chunk nj
    num-diagnostic-archives num-heldout-utts num-repeats
"""
_RAW_EGS = """
    alignment-subsampling-factor cmvn-opts constrained frames-per-chunk left-context left-context-initial
    online-ivector-dir right-context right-context-final srand raw-srand
"""
_PROCESS_EGS = "num-repeats num-utts-subset srand process-nj process-shuffle-buffer-size process-srand"
_RANDOMIZE_EGS = "frames-per-job num-blocks"


def real_commands(command: list[str]) -> str:
    """The shell script that the command line stands for."""
    if command[0] != "--trainer-script":
        return shlex.join(command)
    given = {name[2:]: value for name, value in zip(command[2::2], command[3::2])}
    data, folder = given["feat-dir"], given["dir"]

    def own(names: str) -> str:
        pairs = ((name.removeprefix("raw-").removeprefix("process-"), given.get(name)) for name in names.split())
        return shlex.join(word for name, value in pairs if value is not None for word in (f"--{name}", value))

    def rest(taken: str) -> str:
        return own(" ".join(name for name in given if name not in taken.split()))

    if command[1] == "xvector":
        return f"""(ulimit -t {_CPU_SECONDS}
        sid/nnet3/xvector/get_egs.sh {own(_XVECTOR_EGS)} {data} {given["egs.dir"]})
        steps/nnet3/train_raw_dnn.py {rest(f"{_XVECTOR_EGS} feat-dir")}"""
    training = rest(f"{_RAW_EGS} {_PROCESS_EGS} {_RANDOMIZE_EGS} feat-dir lat-dir dir")
    return f"""steps/chain2/get_raw_egs.sh {own(_RAW_EGS)} {data} {folder} {given["lat-dir"]} {folder}/raw_egs
    steps/chain2/process_egs.sh {own(_PROCESS_EGS)} {folder}/raw_egs {folder}/processed_egs
    steps/chain2/randomize_egs.sh {own(_RANDOMIZE_EGS)} {folder}/processed_egs {folder}/egs
    steps/chain2/train.sh {training} {folder}/egs {folder}"""
