"""What methods share: the training loop, checkpoints, micro-batches and training data."""
