#!/usr/bin/env bash
# From Debian's Asterisk prompts to a chain model, with kaldi-doctor before each step that could waste time.
# Stages 0 to 3 need no Kaldi. See README.md.

stage=0
stop_stage=8
nj=4
languages="en es fr it ru"
prefix=/usr  # holds share/asterisk/sounds and share/doc

set -eo pipefail

die() { echo "$0: $*" >&2; exit 1; }

# This does the job of utils/parse_options.sh, so that the first stages run without Kaldi.
while [ $# -gt 0 ]; do
  name=${1#--} && name=${name//-/_}
  case $name in
    stage | stop_stage | nj) [[ ${2:-} =~ ^(0|[1-9][0-9]*)$ ]] || die "$1 needs a number" ;;
    languages | prefix) [ -n "${2:-}" ] || die "$1 needs a value" ;;
    *) die "usage: $0 [--stage N] [--stop-stage N] [--nj N] [--languages 'en es'] [--prefix DIR]" ;;
  esac
  printf -v "$name" %s "$2"
  shift 2
done

[ -f conf/network.xconfig ] || die "run this from its own directory"
command -v kaldi-doctor >/dev/null || die "kaldi-doctor is not on PATH; install it with: pip install ../.."
[ -z "${KALDI_ROOT:-}" ] || [ -d "$KALDI_ROOT/egs/wsj/s5/steps" ] || die "KALDI_ROOT=$KALDI_ROOT is no Kaldi checkout"

. ./cmd.sh
. ./path.sh

begin() { [ "$stage" -le "$1" ] && [ "$1" -le "$stop_stage" ] && printf '\n== Stage %s: %s\n' "$1" "$2"; }
# Exit code 1 says that a fault was found, which some stages expect. Code 2, "could not run", still stops.
expecting_faults() { "$@" || [ $? -eq 1 ]; }
quoted_advice() { sed '/ /s/.*/"&"/' exp/advice | paste -sd ' ' -; }

# Kaldi splits jobs by speaker, and each language has one speaker, so there can be no more jobs than languages.
speakers=$(wc -w <<<"$languages")
nj=$((nj < speakers ? nj : speakers))

dir=exp/chain/tdnn
feat_opts=(--feat-config conf/mfcc.conf)
# Options as they might be copied from a larger recipe. They look harmless, and cannot train on this corpus.
chain_opts=(
  --egs.chunk-width 140,100,160
  --egs.opts "--frames-overlap-per-eg 0"
  --trainer.num-chunk-per-minibatch 256
  --trainer.frames-per-iter 60000
  --trainer.num-epochs 1
  --trainer.optimization.num-jobs-initial 2
  --trainer.optimization.num-jobs-final 2
)

if begin 0 "prepare the data"; then
  local/prepare_data.py "$prefix" data/all data/local/dict $languages
fi

if begin 1 "check"; then
  expecting_faults kaldi-doctor check data/all "${feat_opts[@]}"
fi

if begin 2 "repair, and leave out the tones, silences and faulty transcripts"; then
  kaldi-doctor fix data/all --level headers "${feat_opts[@]}"
  # One Russian word is typed with a Latin o and e. Three Italian beeps have a description for a transcript.
  kaldi-doctor filter data/all data/train --level headers "${feat_opts[@]}" --overwrite \
    --exclude-code transcript-empty --exclude-code transcript-misfit --exclude-code look-alike-letters
fi

if begin 3 "forecast the chain run"; then
  mkdir -p exp
  forecast=(data/train "${feat_opts[@]}" --lat-nj "$nj" "${chain_opts[@]}")
  expecting_faults kaldi-doctor egs "${forecast[@]}"
  expecting_faults kaldi-doctor report "${forecast[@]}" --out exp/report.html --format json >exp/report.json
  local/best_advice.py exp/report.json >exp/advice
  echo
  echo "$0: the report is in exp/report.html"
  echo "$0: the first advice: $(quoted_advice)"
fi

[ "$stop_stage" -gt 3 ] || exit 0
if [ -z "${KALDI_ROOT:-}" ]; then
  echo "$0: done. To train with the advice, set KALDI_ROOT and run: $0 --stage 4"
  exit 0
fi

for program in compute-mfcc-feats nnet3-chain-train fstcompile; do
  command -v $program >/dev/null || die "$program is missing; build $KALDI_ROOT, or put Kaldi's programs on PATH"
done
for name in steps utils; do
  ln -sfn "$KALDI_ROOT/egs/wsj/s5/$name" $name
done

if begin 4 "features and the lang directory"; then
  steps/make_mfcc.sh --nj "$nj" --cmd "$train_cmd" data/train
  steps/compute_cmvn_stats.sh data/train
  rm -f data/local/dict/lexiconp.txt  # else prepare_lang.sh would reuse the one from an earlier run
  utils/prepare_lang.sh --position-dependent-phones false --num-sil-states 3 \
    data/local/dict "<unk>" data/local/lang data/lang >exp/prepare_lang.log
  # A transcript that is too long for its audio would get no lattice. The last forecast allows for that.
  expecting_faults kaldi-doctor check data/train --require-feats --lang data/lang "${feat_opts[@]}"
fi

if begin 5 "a monophone model, lattices and the tree"; then
  kaldi-doctor filter data/train data/train_short --max-duration 2 --overwrite
  steps/train_mono.sh --nj 1 --cmd "$train_cmd" --num-iters 10 --max-iter-inc 8 --totgauss 400 \
    --realign-iters "1 2 3 4 6 8" data/train_short data/lang exp/mono
  steps/align_fmllr_lats.sh --nj "$nj" --cmd "$train_cmd" --generate-ali-from-lats true \
    data/train data/lang exp/mono exp/mono_lats
  mkdir -p data/lang_chain && cp -r data/lang/. data/lang_chain
  steps/nnet3/chain/gen_topo.py "$(<data/lang/phones/nonsilence.csl)" "$(<data/lang/phones/silence.csl)" \
    >data/lang_chain/topo
  steps/nnet3/chain/build_tree.sh --cmd "$train_cmd" --frame-subsampling-factor 3 \
    --context-opts "--context-width=2 --central-position=1" 200 data/train data/lang_chain exp/mono_lats exp/chain/tree
fi

advice=()
while IFS= read -r word; do advice+=("$word"); done <exp/advice
train_opts=(
  --stage -10 --cmd "$train_cmd" --use-gpu no
  --feat-dir data/train --lat-dir exp/mono_lats --tree-dir exp/chain/tree --dir $dir
  --chain.leaky-hmm-coefficient 0.1
  --chain.lm-opts="--ngram-order=2 --no-prune-ngram-order=1 --num-extra-lm-states=50"
  "${chain_opts[@]}" "${advice[@]}"
)

if begin 6 "the network, and the forecast for train.py's own command line"; then
  mkdir -p $dir/configs
  leaves=$(tree-info exp/chain/tree/tree | awk '$1 == "num-pdfs" {print $2}')
  sed "s/NUM_LEAVES/$leaves/" conf/network.xconfig >$dir/configs/network.xconfig
  steps/nnet3/xconfig_to_configs.py --xconfig-file $dir/configs/network.xconfig --config-dir $dir/configs
  echo "$0: adding the advice: $(quoted_advice)"
  kaldi-doctor egs "${train_opts[@]}" --out-dir exp/chain/forecast
fi

if begin 7 "train"; then
  steps/nnet3/chain/train.py "${train_opts[@]}" 2>&1 | tee $dir/train.log | grep --line-buffered -o 'Iter: .*' ||
    { expecting_faults kaldi-doctor explain $dir; die "train.py failed; its output is in $dir/train.log"; }
fi

if begin 8 "compare the forecast with the real logs"; then
  local/compare_jobs.py exp/chain/forecast $dir
fi
