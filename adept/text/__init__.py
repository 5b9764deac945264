"""Word sets, templates and the rewriting of texts. Nothing here imports torch."""
