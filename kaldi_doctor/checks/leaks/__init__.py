"""What two sets have in common that a training set and a test set should not."""
