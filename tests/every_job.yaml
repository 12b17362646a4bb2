# A small run with every kind of job, for the checks of the workflow.
tasks:
  tickets:
    data: ../resources/example/tickets.csv
    group: group
    test_share: 0.35
    also_test_on: [chats]
  chats:
    data: ../resources/example/chats.csv
    test_share: 0.5
models:
  majority:
  tfidf:
  bleach:
  boe:
  kermit: {trees: {dimensions: 1000}, hidden: [500, 250]}  # the paper's sizes are 4,000 and 4,000-2,000
  sbert: {checkpoint: sentence-transformers/all-MiniLM-L6-v2}
  minilm: {epochs: 2}
  ensemble:
seeds: [0, 1]
threads: 1  # the jobs are so small that running them side by side is quicker
stories:
  authored: ../resources/example/stories/tales
  collections:
    careful: {data: ../resources/example/stories/careful.csv, text: story, prompt: prompt, group: genre}
    careless: {data: ../resources/example/stories/careless.csv, text: story, prompt: prompt, group: genre}
  reference: careful
  language_model: distilbert/distilgpt2  # small and quick; the defaults are GPT-2 and all-distilroberta-v1
  encoder: sentence-transformers/all-MiniLM-L6-v2
  tuning: {epochs: 2}
  seeds: [0]
