# FineWeb's published rules for English, with corpusmill's extractor and language model, without its URL blocklist.
# `corpusmill stages NAME` lists a stage's options.
output: out
sources:
  fineweb:
    path: crawl/*.warc.gz       # a file, folder, glob or URL, or a list of them
    kind: web
    stages:
      - extract: {layout: plain}  # the published rules count "#" as a symbol
      - language: {keep: [en], threshold: 0.65}
      - gopher_repetition: {rules: published}
      - gopher_quality: {rules: published}
      - c4: {rules: published, end_mark: false}
      - fineweb_quality: {rules: published}
      - pii
stages:
  - minhash: {threshold: 0.75, unit: word, ngram: 5, bands: 14, rows: 8}
