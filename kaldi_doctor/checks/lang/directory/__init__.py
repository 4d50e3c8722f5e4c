"""A lang directory, such as data/lang: what utils/prepare_lang.sh writes."""
