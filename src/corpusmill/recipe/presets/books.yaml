# Books as text, EPUB, or PDF with a text layer (which needs the `pdf` extra).
# `corpusmill stages NAME` lists a stage's options.
output: out
sources:
  books:
    path: books/
    kind: book
    stages:
      - extract: {recall: 1}      # for books saved as HTML
      - clean_book
      - normalize
      - language
      - gopher_quality
      - pii
stages:
  - exact_dedup
  - minhash: {threshold: 0.7}     # editions of one book
