#!/usr/bin/env bash
# Stands in for Kaldi's utils/validate_data_dir.sh: link to this file from there.

# A recipe's path.sh may hide kaldi-doctor, so look beside this file (pip's bin) and in the checkout's .venv first.
here=$(dirname "$(readlink -f "$0")")
PATH="$here:$here/../.venv/bin:$PATH" exec kaldi-doctor validate-data-dir "$@"
