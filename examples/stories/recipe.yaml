# Children's stories in English and Korean. README.md walks through it.
output: out
sources:
  stories:
    path: seeds.csv
    license: CC0-1.0
    stages:
      # An openly licensed writer: most APIs' terms forbid training on their output.
      - rewrite: {base_url: "http://localhost:8000/v1", model: openai/gpt-oss-20b, template: story, copies: 10}
      - normalize
      - language: {keep: [en, ko]}
      - license
      - pii
stages:
  - exact_dedup
  - minhash: {threshold: 0.7, unit: char, ngram: 5}
  # The judge comes after deduplication, so that no duplicate is paid for.
  - judge: {provider: anthropic, model: claude-haiku-4-5, rubric: stories, min_score: 3, max_dollars: 2}
  - holdout: {share: 0.2}
tokenize: {tokenizer: openai-community/gpt2}
budget: {parameters: 10M}
