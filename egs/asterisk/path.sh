# Kaldi is optional. Its programs come from a built KALDI_ROOT, or else from PATH, as with conda-forge's kaldi.
if [ -n "${KALDI_ROOT:-}" ]; then
  [ ! -f "$KALDI_ROOT/tools/env.sh" ] || . "$KALDI_ROOT/tools/env.sh"
  export PATH=$PWD/utils:$KALDI_ROOT/tools/openfst/bin:$PATH
  . "$KALDI_ROOT/tools/config/common_path.sh"
fi
export LC_ALL=C PYTHONUNBUFFERED=1
# Jobs already run side by side, so threads within each would only slow them down.
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
