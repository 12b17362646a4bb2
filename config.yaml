# The bundled example: small, model-written and model-labelled. docs/reference/keys.md lists every key.
tasks:
  tickets:
    data: resources/example/tickets.csv
    group: group  # each of six lines of business is held out in turn
models:
  majority:
  tfidf:
  sbert: {checkpoint: sentence-transformers/all-MiniLM-L6-v2}  # a fifth of the default encoder's size
  ensemble:
threads: 1  # the jobs are so small that running them side by side is quicker
stories:
  authored: resources/example/stories/tales
  collections:
    careful: resources/example/stories/careful.csv
    careless: resources/example/stories/careless.csv
  reference: careful
  language_model: distilbert/distilgpt2  # small and quick; the defaults are GPT-2 and all-distilroberta-v1
  encoder: sentence-transformers/all-MiniLM-L6-v2
  tuning: {epochs: 2}
  seeds: [0]
