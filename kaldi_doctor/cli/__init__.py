"""The `kaldi-doctor` command: one module for each subcommand, and the options that they share."""
