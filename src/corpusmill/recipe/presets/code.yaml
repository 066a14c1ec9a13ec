# Source trees, their archives, or tables with The Stack's columns.
# `corpusmill stages NAME` lists a stage's options.
output: out
sources:
  code:
    path: repositories/
    format: code
    kind: code
    text_field: [content, text, code]
    stages:
      - clean_code
      - code_quality
      - pii: {kinds: [email, api_key, private_key]}     # numbers in code are seldom personal
stages:
  - exact_dedup
  - minhash: {threshold: 0.85}
