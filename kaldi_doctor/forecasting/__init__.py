"""The forecast of a chain run: a replay of get_egs.sh and train.py on utterance lengths alone."""
