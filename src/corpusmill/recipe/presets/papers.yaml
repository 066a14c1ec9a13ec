# Papers as arXiv's source archives, .tex files, or PDF (which needs the `pdf` extra).
# `corpusmill stages NAME` lists a stage's options.
output: out
sources:
  papers:
    path: papers/
    format: paper
    kind: paper
    stages:
      - clean_book: {paged_only: true}
      - clean_latex
      - normalize
      - language
      - pii
stages:
  - exact_dedup
  - minhash: {threshold: 0.7}     # low, to catch other versions of a paper
