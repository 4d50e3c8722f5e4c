#!/usr/bin/env bash
# Install this checkout into .venv, with the extras given (as in "test"), unless it is there already.
# PYTHON chooses the interpreter and VENV the folder.
set -euo pipefail
cd "$(dirname "$0")/.."

venv=${VENV:-.venv}
target=".${1:+[$1]}"
stamp="$venv/installed${1:+-$1}"
if [ ! "$stamp" -nt setup.cfg ]; then
  echo "Installing kaldi-doctor into $venv" >&2
  [ -x "$venv/bin/pip" ] || "${PYTHON:-python3}" -m venv "$venv"
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --editable "$target"
  # Compiled once here, so that start-up is quick even where Python may not write bytecode.
  "$venv/bin/python" -m compileall -q kaldi_doctor
  touch "$stamp"
fi
