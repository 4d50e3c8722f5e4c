"""Results as text for people, and as JSON, shell assignments and Kaldi log lines for programs."""
