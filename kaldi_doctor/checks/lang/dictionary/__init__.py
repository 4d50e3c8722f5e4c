"""A dictionary, such as data/local/dict: what utils/prepare_lang.sh reads."""
