# C4's published rules for English, with corpusmill's extractor and language model, without its word blocklist.
# It removes duplicate documents, whereas C4 removed repeated spans.
# `corpusmill stages NAME` lists a stage's options.
output: out
sources:
  c4:
    path: crawl/*.warc.gz       # a file, folder, glob or URL, or a list of them
    kind: web
    stages:
      - extract: {layout: plain}  # the published rules expect no Markdown
      - c4: {rules: published, min_line_words: 5, min_sentences: 3}
      - language: {keep: [en], threshold: 0.99}
      - pii
stages:
  - exact_dedup
