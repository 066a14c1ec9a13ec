# July's new text alone, for a model that has already trained on `out`. README.md walks through it.
output: out-2026-07
sources:
  news: {path: data/news/2026-07/, preset: web, text_field: [text, content, 본문]}
  ko_web:
    path: data/ko_web/2026-07/
    preset: web
    stages: [{language: {keep: [ko]}}]
  en_web:
    path: data/en_web/2026-07/
    preset: web
    stages: [{language: {keep: [en]}}]
stages:                           # `against: out` reads June's corpus, and leaves it as it is
  - decontaminate: {against: data/evals/*}
  - exact_dedup: {against: out}
  - minhash: {threshold: 0.8, against: out}
  - license: {use: research, remove: conflict}
  - holdout: {share: 0.01, against: out}
tokenize: {tokenizer: tokenizer.json, format: megatron}
mix: {upsample: rating}           # with no budget or weights, each source gives as many tokens as it has
card: {name: "Korean and English, July 2026"}
