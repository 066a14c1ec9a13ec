# One Common Crawl snapshot, to S3. On AWS, s3://commoncrawl/crawl-data/... is much faster to read.
# docs/scaling.md gives the costs, and says how to run a snapshot in parts.
output: s3://my-bucket/korean-web
sources:
  web:
    path: https://data.commoncrawl.org/crawl-data/CC-MAIN-2025-05/warc.paths.gz
    kind: web
    stages:
      - extract
      - normalize
      - language: {keep: [ko]}
      - gopher_repetition
      - gopher_quality
      - pii
stages: [exact_dedup, minhash]
