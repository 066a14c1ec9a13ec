# Text that a model generated.
# `corpusmill stages NAME` lists a stage's options.
output: out
sources:
  synthetic:
    path: generated/*.jsonl
    kind: synthetic
    stages:
      - clean_synthetic
      - normalize
      - language
      - pii
stages:
  - exact_dedup
  - minhash: {threshold: 0.7, unit: char, ngram: 5}
  - holdout: {share: 0.01}
