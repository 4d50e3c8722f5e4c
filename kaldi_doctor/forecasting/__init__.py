"""The forecast of a training run: a replay of Kaldi's egs script and trainer on utterance lengths alone."""
