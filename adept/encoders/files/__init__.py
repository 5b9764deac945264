"""Finds a model's files, and reads its settings and its weights from them."""
