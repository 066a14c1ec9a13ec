# MediaWiki's XML dumps, or WikiExtractor's JSON.
# `corpusmill stages NAME` lists a stage's options.
output: out
sources:
  wiki:
    path: dumps/*.xml.bz2
    format: wiki
    kind: wiki
    stages:
      - clean_wiki
      - normalize
      - language
      - pii
stages:
  - exact_dedup
  - minhash: {threshold: 0.8}
