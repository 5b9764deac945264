"""What users store and fetch: models, word sets, corpora, data sets and scores."""
