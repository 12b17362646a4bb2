# Real BERT on the DarkNet tasks, at a size that two CPU cores finish in a quarter of an hour: one seed, one
# shuffle, and one epoch where the default is five. darknet_transformers.yaml is the full study.
study: darknet
report: {title: "DarkNet study, BERT on a CPU"}
tasks: {ebay_published: false, drugs_published: false, forums_published: false}
models:
  majority:
  bert: {epochs: 1}
  bert_multi_frozen: {preset: bert_multi, regime: frozen}
seeds: [0]
