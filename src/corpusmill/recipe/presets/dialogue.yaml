# Conversations as `messages` or ShareGPT records.
# `corpusmill stages NAME` lists a stage's options.
output: out
sources:
  dialogue:
    path: chats/*.jsonl
    kind: dialogue
    text_field: [messages, conversations, conversation, text]
    text_as_json: true
    stages:
      - clean_dialogue            # {template: "<|{role}|>{content}"} changes how turns are written
      - normalize
      - language
      - pii
stages:
  - exact_dedup
  - minhash: {threshold: 0.9}     # high, since conversations often share a long system prompt
