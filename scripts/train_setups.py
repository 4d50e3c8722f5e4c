"""Seeded set-ups on the tiny corpus: options that vary, and inputs that are damaged.

Nothing here says what should happen; the real trainer decides that. Faults that only an assertion catches are left out,
because some builds of Kaldi have no assertions.
"""

import random
import re
import shlex
from typing import NamedTuple

from train_corpus import CHAIN, COMMON, FLAT_START


class Setup(NamedTuple):
    command: list[str]
    damage: list[str]
    """Shell commands to run first."""


_OPTIMIZATION = "--trainer.optimization"
_RESUMED = "--dir exp/stopped --trainer.num-epochs 1"
_IVECTORS = "--dir exp/ivectors --feat.online-ivector-dir exp/iv"
_SUBSETS = "--num-utts-subset 6"

# Each line is one kind of change. `{a|b}` is a choice, and what follows `!` is a shell command.
_FOR_BOTH = f"""
--trainer.num-chunk-per-minibatch {{4|16,8|1:16|32|64,32|128|60=16/120=4}}
--trainer.frames-per-iter {{900|1500|2500}} --trainer.num-epochs 0.4
{_OPTIMIZATION}.num-jobs-final {{2|3|4|8}} {_OPTIMIZATION}.num-jobs-initial {{1|2}} --trainer.num-epochs {{1|2}}
--trainer.num-epochs {{0.1|0.4|1}}
--trainer.srand {{1|7}} --egs.chunk-left-context {{0|4}} --egs.chunk-left-context-initial {{-1|0}}
{_OPTIMIZATION}.proportional-shrink {{20|150|400}} {_OPTIMIZATION}.initial-effective-lrate {{0.001|0.004}}
{_OPTIMIZATION}.{{initial|final}}-effective-lrate {{0|0.001}}
{_OPTIMIZATION}.{{shrink-value 0.99|momentum 0.5|max-models-combine 0|max-models-combine 3|num-jobs-step 2}}
{_OPTIMIZATION}.{{do-final-combination false|max-objective-evaluations 0|backstitch-training-scale 0.3}}
--trainer.dropout-schedule '{{0,0@0.2,0.5@0.5,0|0,0.5@0.5|0.2|0,0.3@0.6,0.1@0.2,0|a*=0,0.1 b*=0,2|0, 0.1|0,0.1,0}}'
--feat.cmvn-opts='{{--norm-means=false|--norm-vars=true|--norm-means=false --norm-vars=true|--norm-mean=true}}'
{{--feat.cmvn-opts --norm-means=false|--trainer.num_epochs 1|--use-gpu maybe|--cleanup no|--trainer.max-param-change x}}
{{--cleanup false|--cleanup.preserve-model-interval 0|--exit-stage 1|--use-gpu yes|--cmd nowhere.pl|--egs.stage 3}}
--chain.xent-regularize {{0|0.1}}
--stage {{-6|-5|-4|-2|0}}
--{{dir|tree-dir}} exp/typo
--feat.cmvn-opts=--norm-means={{true|false}} ! {{rm data/train/cmvn.scp|rm cmvn.ark|sed -i 2d data/train/cmvn.scp}}
! compute-cmvn-stats --spk2utt=ark:data/train/spk2utt scp:exp/iv/ivector_online.scp ark,scp:cmvn.ark,data/train/cmvn.scp
! {{sort -r -o data/train/feats.scp data/train/feats.scp|sed -i 5d data/train/feats.scp|truncate -s 40000 feats.ark}}
! {{echo s0-00 a >data/train/utt2uniq|cp data/train/utt2spk data/train/utt2uniq|sed -i 1p data/train/cmvn.scp}}
! sed -i '{{s/$/\\r/|$G|1s/^/\\xef\\xbb\\xbf/}}' data/train/{{feats.scp|utt2spk|text|../../exp/*/num_jobs}}
! rm -f data/train/{{utt2dur|frame_shift|text|spk2utt}}
"""
_FOR_CHAIN = f"""
--egs.chunk-width {{30|60,42|90|120|140,100,160|150}}
--egs.chunk-width {{30|60,42|90,60,30}} --trainer.num-chunk-per-minibatch {{4|8,4|16}}
--egs.opts '{_SUBSETS} --{{frames-overlap-per-eg 9|constrained false|online-cmvn true|generate-egs-scp true}}'
--egs.opts '{{--num-utts-subset 2|--num-utts-subset 25|--frames-overlap-per-eg 0|{_SUBSETS} --num-train-egs-combine 5}}'
--egs.opts '{_SUBSETS} --{{lattice-lm-scale 0.5|lattice-lm-scale 1|lattice-prune-beam 2|max-jobs-run 0|compress no}}'
--chain.lm-opts='{{--num-extra-lm-states=50|--num-extra-states=50|--ngram-order 3}}'
{{--trainer.add-option|--chain-opts}}=--optimization.{{memory-compression-level=2|memory-level=2}}
--chain.{{alignment-subsampling-factor 1|frame-subsampling-factor 4|left-tolerance 1}}
--egs.nj {{1|4|5}}
--dir exp/{{xent|plain}} --chain.xent-regularize 0.1
--dir exp/{{narrow|wide|lda|ivectors}}
--dir exp/lda {{--trainer.lda.max-lda-jobs 0|--feat.online-ivector-dir exp/iv|--trainer.lda.rand-prune 1}}
--dir exp/wide ! printf 'model_left_context=1\\nmodel_right_context=1\\n' >exp/wide/configs/vars
--trainer.input-model exp/{{finished/final.mdl|finished/0.raw|finished/none.raw|tree/final.mdl}}
{_IVECTORS} ! {{true|rm exp/iv/ivector_period|rm ivectors.ark|sed -i 3,9d exp/iv/ivector_online.scp}}
--lat-dir exp/{{typo|gmm}}
--tree-dir exp/gmm --dir exp/plain_gmm
! rm -f exp/tree/{{ali.1.gz|ali.2.gz|phones.txt|tree|final.mdl|num_jobs}}
! rm -f exp/{{lats/lat.2.gz|lats/final.mdl|lats/tree|plain/configs/vars|plain/configs/final.config}}
! truncate -c -s {{0|100}} exp/{{tree/tree|tree/final.mdl|lats/final.mdl|lats/lat.2.gz|tree/ali.1.gz}}
! cp exp/{{gmm/tree exp/tree|gmm/final.mdl exp/tree|tree/final.mdl exp/lats|lats/lat.1.gz exp/lats/lat.2.gz}}
! {{echo >>|echo num_hidden_layers=3 >>|echo num_targets=9 >>|echo model_left_context=1 >}}exp/plain/configs/vars
! sed -i 's/{{input-dim=8/input-dim=9|Rectified/Rect|max-change=1.5/max-change=1}}/' exp/plain/configs/final.config
! {{ln -s ../tree/phones.txt exp/plain|touch exp/plain/srand|cp exp/gmm/ali.1.gz exp/tree|echo 1 >exp/lats/num_jobs}}
{_RESUMED} --stage {{2|6}} ! truncate -s 100 exp/stopped/{{den.fst|2.mdl|5.mdl|egs/cegs.1.ark|egs/combine.cegs}}
! reorder_lattices {{1|2}} {{tac|'sed 2d'|'sed -e 2h -e 2d -e 3G'}}
{_RESUMED} --stage {{-3|-2|-1|0|2|5|6}}
{_RESUMED} --stage {{0|4|6}} --trainer.num-chunk-per-minibatch {{4|16|64}}
{_RESUMED} --stage {{1|4|6}} ! rm -f exp/stopped/{{4.mdl|den.fst|egs/cegs.2.ark|egs/combine.cegs|log/train.0.1.log}}
--dir exp/finished --trainer.num-epochs 1 --stage {{-3|-1|0|3}}
--egs.dir exp/{{stopped|finished}}/egs --trainer.num-epochs 0.4
--egs.dir exp/stopped/egs {_OPTIMIZATION}.num-jobs-final {{4|7}} --trainer.num-epochs 1
--egs.dir exp/stopped/egs {{--egs.chunk-width 45|--egs.chunk-left-context-initial 0|--dir exp/wide|{_IVECTORS}}}
--egs.dir exp/stopped/egs ! rm -f exp/stopped/egs/{{valid_diagnostic.cegs|train_diagnostic.cegs|info/feat_dim}}
"""
_FOR_FLAT_START = f"""
--egs.opts '--num-utts-subset {{3|6|30}} --nj {{1|3|5}}'
--trainer.num-chunk-per-minibatch {{2|4,2,1|1:8}}
{{--lat-dir exp/lats|--egs.nj 2|--chain.left-tolerance 3|--trainer.add-option=--nonsense}}
! rm -f exp/e2e/{{phone_lm.fst|0.trans_mdl|phones.txt|fst.2.scp|fst.1.ark}}
! {{rm data/train/allowed_lengths.txt|sed -i 3d data/train/allowed_lengths.txt|echo s0-00 45 >data/train/utt2len}}
! sort -r -o exp/e2e/fst.{{1.scp exp/e2e/fst.1|2.scp exp/e2e/fst.2}}.scp
--egs.opts '{_SUBSETS} --nj 2 --{{normalize-egs false|online-cmvn true|num-egs-diagnostic 0}}'
"""
SHELL_FUNCTIONS = """
thin() {
  for table in $1/{utt2spk,feats.scp,text,utt2dur,utt2num_frames}; do [ ! -f $table ] || sed -i "$2d" $table; done
  utils/utt2spk_to_spk2utt.pl $1/utt2spk >$1/spk2utt
}
groups_of() { awk -v size=$1 '{print $1, int(NR / size)}' data/train/utt2spk >data/train/utt2uniq; }
rewrite_alignments() {
  copy-int-vector "ark:gunzip -c exp/gmm/ali.$1.gz |" ark,t:- | eval "$2" | copy-int-vector ark:- ark:ali
  gzip <ali >exp/gmm/ali.$1.gz
}
reorder_lattices() {
  lattice-copy "ark:gunzip -c exp/lats/lat.$1.gz |" ark,scp:lat.ark,lat.scp
  $2 lat.scp | lattice-copy scp:- ark:- | gzip >exp/lats/lat.$1.gz
}
"""


def chain_setup(seed: int) -> Setup:
    """One or two changes. Successive seeds go through the kinds in turn, so that none is left out by chance."""
    rng = random.Random(seed)
    both, chain, flat_start = (text.strip().splitlines() for text in (_FOR_BOTH, _FOR_CHAIN, _FOR_FLAT_START))
    kinds = [*both, *chain, *flat_start]
    first = kinds[seed % len(kinds)]
    is_flat_start = first in flat_start or (first in both and rng.random() < 0.25)
    command = [*FLAT_START, *COMMON, "--trainer.num-chunk-per-minibatch=4,2"] if is_flat_start else [*CHAIN, *COMMON]
    # The second change is one of those to the sizes and the schedule, which most often leave the run sound.
    return changed(command, [*rng.sample(both[:5], rng.randrange(2)), first], rng)


def changed(base: list[str], kinds: list[str], rng: random.Random) -> Setup:
    command, damage = list(base), []
    for kind in kinds:
        options, _, script = _chosen(kind, rng).partition("!")
        command += shlex.split(options)
        damage += [script.strip()] if script else []
    return Setup(command, damage)


def _chosen(kind: str, rng: random.Random) -> str:
    return re.sub(r"\{([^{}]*)\}", lambda choice: rng.choice(choice[1].split("|")), kind)
