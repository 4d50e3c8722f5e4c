"""Kaldi's matrices and vectors, in archives and from pipes."""
