# Web pages that contain formulas. It has no line cleaning or prose rules, which would damage maths.
# `corpusmill stages NAME` lists a stage's options.
output: out
sources:
  math:
    path: crawl/*.warc.gz       # a file, folder, glob or URL, or a list of them
    kind: web
    stages:
      - extract                 # writes MathML, MathJax and KaTeX as TeX
      - formulas                # first, since it removes nearly all of a crawl
      - opt_out: {crawl: false}
      - normalize
      - language
      - rating
      - select: {by: rating, at_least: 1.5}   # low, since the rating reads only the prose between the formulas
      - gopher_repetition
      - toxicity
      - pii
stages:
  - exact_dedup
  - minhash: {threshold: 0.8}
