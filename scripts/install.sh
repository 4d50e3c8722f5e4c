#!/usr/bin/env bash
# Install this checkout into .venv, with the extras given (as in "test"), unless it is there already.
# PYTHON chooses the interpreter and VENV the folder. With LOWEST=1, each dependency gets its lowest allowed version.
set -euo pipefail
cd "$(dirname "$0")/.."

venv=${VENV:-.venv}
target=".${1:+[$1]}"
stamp="$venv/installed${1:+-$1}"
# Contents are compared, since a copied or restored venv can look newer than the checkout. pip copies the two scripts.
state="$PWD ${LOWEST:+lowest }$(cat setup.cfg setup.py scripts/{fix,validate}_data_dir.sh | cksum)"
if [ "$(cat "$stamp" 2>/dev/null)" != "$state" ]; then
  echo "Installing kaldi-doctor into $venv" >&2
  [ -x "$venv/bin/pip" ] || "${PYTHON:-python3}" -m venv "$venv"
  # What was installed for another state is about to be replaced.
  for other in "$venv"/installed*; do
    grep -sqxF "$state" "$other" || rm -f "$other"
  done
  pins=${LOWEST:+$("$venv/bin/python" scripts/lowest_versions.py)}
  echo "$pins" >"$venv/pins.txt"
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --requirement "$venv/pins.txt" --editable "$target"
  # Compiled once here, so that start-up is quick even where Python may not write bytecode.
  "$venv/bin/python" -m compileall -q kaldi_doctor
  echo "$state" >"$stamp"
fi
