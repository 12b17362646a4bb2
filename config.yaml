# The bundled example: small, model-written and model-labelled. docs/config.md lists every key.
tasks:
  tickets:
    data: resources/example/tickets.csv
    group: group
    also_test_on: [chats]
  chats:
    data: resources/example/chats.csv
    group: group
models:
  majority:
  tfidf:
  bleach:
  boe:
  kermit: {trees: {dimensions: 1000}, hidden: [500, 250]}  # the paper's sizes are 4,000 and 4,000-2,000
  sbert: {checkpoint: sentence-transformers/all-MiniLM-L6-v2}
  ensemble:
seeds: [0, 1]
