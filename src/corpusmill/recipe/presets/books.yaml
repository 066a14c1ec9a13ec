# Books and reports as text, EPUB, Word, PowerPoint, HWP or PDF. The last two need the `office` and `pdf` extras.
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
  - minhash: {threshold: 0.7}     # low, to catch other editions of a book
