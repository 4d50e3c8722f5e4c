"""A small recipe in the manner of Kaldi's, and data of the first day."""

import random

from support import speaker_tables, write_tables, write_wav

from kaldi_doctor.forecasting.command_line import chain_options

SCRIPT = "local/chain/run_tdnn.sh"
TRAIN = "steps/nnet3/chain/train.py --feat-dir data/train --lat-dir exp/lats --dir exp/net"

RUN_TDNN = """\
#!/usr/bin/env bash
set -euo pipefail
stage=0
corpus=train
widths=140,100,160
sizes=32,16
epochs=4
. ./cmd.sh
. ./path.sh
. ./utils/parse_options.sh
cuda-compiled || { echo "no GPU"; exit 1; }

local/nnet3/features.sh --stage $stage --corpus $corpus
net=exp/chain/net lats=exp/chain/lats
for needed in data/${corpus}_sp_hires/feats.scp exp/gmm/final.mdl; do
  [ ! -f $needed ] && echo "$needed is missing" && exit 1
done

if [ $stage -le 5 ]; then
  steps/align_fmllr_lats.sh --cmd "$train_cmd" --nj $(cat exp/ali/num_jobs) data/${corpus}_sp data/lang exp/gmm $lats
fi
if [ $stage -le 6 ]; then
  outputs=$(tree-info exp/chain/tree/tree | awk '/num-pdfs/ {print $2}')
  cat >$net/configs/network.xconfig <<END
  input name=ivector dim=100
  input name=input dim=40
  relu-batchnorm-layer name=first dim=64 input=Append(-2,0,1,ReplaceIndex(ivector,t,0))
  tdnnf-layer name=second dim=64 bottleneck-dim=8 time-stride=3
  output-layer name=output dim=$outputs include-log-softmax=false
END
  steps/nnet3/xconfig_to_configs.py --xconfig-file $net/configs/network.xconfig --config-dir $net/configs
fi
if [ $stage -le 7 ]; then
  steps/nnet3/chain/train.py --stage -10 --cmd "$train_cmd" \\
    --egs.chunk-width=$widths --trainer.num-chunk-per-minibatch $sizes \\
    --trainer.num-epochs $epochs --trainer.frames-per-iter 200000 \\
    --trainer.optimization.num-jobs-final 2 --feat.online-ivector-dir exp/ivectors \\
    --feat-dir data/${corpus}_sp_hires --lat-dir $lats --tree-dir exp/chain/tree --dir $net
fi
"""
FEATURES = """\
#!/usr/bin/env bash
stage=0
corpus=
. utils/parse_options.sh
if [ $stage -le 1 ]; then
  utils/data/perturb_data_dir_speed_3way.sh data/$corpus data/${corpus}_sp
  steps/make_mfcc.sh data/${corpus}_sp
  steps/align_fmllr.sh --nj 6 data/${corpus}_sp data/lang exp/gmm exp/ali
fi
if [ $stage -le 2 ]; then
  utils/copy_data_dir.sh data/${corpus}_sp data/${corpus}_sp_hires
  steps/make_mfcc.sh --mfcc-config conf/mfcc_hires.conf data/${corpus}_sp_hires
fi
"""
BY_HAND = [
    *("--egs.chunk-width", "140,100,160", "--trainer.num-chunk-per-minibatch", "32,16", "--trainer.num-epochs", "4"),
    *("--trainer.frames-per-iter", "200000", "--trainer.optimization.num-jobs-final", "2", "--lat-nj", "6"),
    *("--ivectors", "--model-left-context", "5", "--model-right-context", "4"),
]


def write_recipe(folder, **changed):
    """`script` or `features` replaces the text of that script."""
    files = {
        SCRIPT: changed.get("script", RUN_TDNN),
        "local/nnet3/features.sh": changed.get("features", FEATURES),
        "cmd.sh": "export train_cmd=run.pl\n",
        "path.sh": "export KALDI_ROOT=$PWD/../../..\n. $KALDI_ROOT/tools/config/common_path.sh || exit 1\n",
        "conf/mfcc_hires.conf": "--num-ceps=40\n--frame-length=30\n",
    }
    return write_tables(folder, files)


def write_corpus(folder, prefixes=("",)):
    lengths = random.Random(0)
    utts = sorted(f"{prefix}s{number // 30:02d}-{number:03d}" for number in range(700) for prefix in prefixes)
    recording = write_wav(folder / "long.wav", 16000 * 6)
    segments = [f"{utt} rec 0.00 {lengths.uniform(1, 5):.2f}" for utt in utts]
    tables = {"wav.scp": [f"rec {recording}"], "segments": segments, "text": [f"{utt} yes" for utt in utts]}
    return write_tables(folder, speaker_tables(utts) | tables)


def read(folder, text, *beside, options=""):
    """The recipe that a script of this text gives."""
    write_tables(folder, {"local/run.sh": text})
    return chain_options(["--recipe", f"{folder}/local/run.sh {options}", *beside]).recipe


def values(recipe):
    return {value.option: value.value for value in recipe.values}
