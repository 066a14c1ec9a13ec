# A Korean and English corpus for a small model. README.md walks through it.
output: out
sources:                          # of two duplicates, the one from the earlier source stays, so the web comes last
  kowiki: {path: data/kowiki/, preset: wiki, license: CC-BY-SA-4.0}
  enwiki: {path: data/enwiki/, preset: wiki, license: CC-BY-SA-4.0}
  documents: {path: data/documents/, preset: books}
  papers: {path: data/papers/, preset: papers}
  code: {path: data/code/, preset: code}
  news: {path: data/news/, preset: web, text_field: [text, content, 본문]}
  ko_web:
    path: data/ko_web/
    preset: web
    stages: [{language: {keep: [ko]}}]
  en_web:
    path: data/en_web/
    preset: web
    stages: [{language: {keep: [en]}}]
stages:                           # these see all sources, after each preset has cleaned and masked its own
  - decontaminate: {against: data/evals/*}
  - exact_dedup
  - minhash: {threshold: 0.8}
  - license: {use: research, remove: conflict}
  - holdout: {share: 0.01}
tokenize: {tokenizer: tokenizer.json, format: megatron}
mix:
  upsample: rating                # only the `web` preset rates documents, so the other sources are sampled evenly
  phases:
    - name: main
      tokens: 4M
      weights: {kowiki: 25, enwiki: 20, documents: 3, papers: 3, code: 4, news: 15, ko_web: 10, en_web: 20}
    - name: anneal
      tokens: 400K
      weights: {kowiki: 50, enwiki: 30, code: 20}
budget: {parameters: 200K}
card: {name: Korean and English}
check:
  waive:
    licences: Crawled pages, news and papers seldom state one. The corpus is for research, and is not passed on.
