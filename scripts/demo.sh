#!/usr/bin/env bash
# Install kaldi-doctor into .venv and forecast a chain run that would die in its last step.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install.sh
example=(kaldi-doctor check egs/short_utts --no-wav --lat-nj 4 --egs.chunk-width "140,100,160"
  --trainer.num-chunk-per-minibatch "256,128,64" --trainer.optimization.num-jobs-final 2)
printf '$ %s\n' "${example[*]}"
# Exit code 1, "this run will fail", is the answer that the example is there to show.
PATH="${VENV:-.venv}/bin:$PATH" "${example[@]}" || [ $? -eq 1 ]
