# A Korean and English corpus for a small model. README.md walks through it.
output: out
sources:                          # among copies the earlier source wins, so the web comes last
  kowiki: {path: data/kowiki/, preset: wiki, license: CC-BY-SA-4.0}
  enwiki: {path: data/enwiki/, preset: wiki, license: CC-BY-SA-4.0}
  books: {path: data/books/, preset: books}
  papers: {path: data/papers/, preset: papers}
  code: {path: data/code/, preset: code}
  web:
    path: data/web/
    preset: web
    stages:
      - select: {by: language, one_of: [ko, en]}
stages:                           # each preset has masked personal data by now
  - decontaminate: {against: data/evals/*}
  - exact_dedup
  - minhash: {threshold: 0.8}
  - license: {use: research, remove: conflict}
  - holdout: {share: 0.01}
tokenize: {tokenizer: tokenizer.json, format: megatron}
mix:
  weights: search.json
  phases:
    - {name: main, tokens: 2M}
    - {name: anneal, tokens: 200K, weights: {kowiki: 50, enwiki: 25, code: 25}}
budget: {parameters: 100K}
card: {name: Korean and English}
check:
  waive:
    licences: Crawled pages, books and papers seldom state one. The corpus is for research, and is not passed on.
