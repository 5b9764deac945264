"""Word sets, corpora and the sentences made from them. Nothing here imports torch."""
