# The recommended recipe for web crawls, in any language.
# `corpusmill stages NAME` lists a stage's options.
output: out
sources:
  web:
    path: crawl/*.warc.gz       # a file, folder, glob or URL, or a list of them
    kind: web
    # text_field: content       # for JSONL, Parquet or CSV; the default is text
    stages:
      - extract                 # plain text passes through
      - opt_out: {crawl: false} # honours pages' AI opt-outs; true also reads the crawl's robots.txt files
      - normalize
      - language                # to keep only some: language: {keep: [ko, en]}
      - clean_lines             # removes menus, notices and bylines, before the quality rules
      - gopher_repetition       # each language has its own limits
      - rating                  # removes junk; {max_junk: 0.8} removes less, and {drop: false} only scores
      - gopher_quality: {waive_from: 1.7}   # most of its limits skip documents rated 1.7 or more
      - fineweb_quality: {waive_from: 1.7}
      - toxicity                # English and Korean; {threshold: 2} removes less
      - pii
stages:                         # these run on all sources together
  - exact_dedup
  - minhash: {threshold: 0.8}
  # - holdout: {share: 0.01}
