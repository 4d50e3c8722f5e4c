#!/usr/bin/env bash
# Install what the tests need and run them on all cores. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install.sh test
PATH="$(cd "${VENV:-.venv}/bin" && pwd):$PATH" exec python -m pytest -q --numprocesses auto "$@"
