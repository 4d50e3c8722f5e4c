"""What scp entries point at: audio, matrices and pipes, read as Kaldi reads them."""
