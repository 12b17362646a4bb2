# The DarkNet tasks over five shuffles, since one test set of 115 rows is too small to rank models.
study: darknet
report: {title: "DarkNet study, five shuffles"}
tasks:
  ebay: {repeats: 5}
  drugs: {repeats: 5}
  forums: {repeats: 5}
  ebay_published: false
  drugs_published: false
  forums_published: false
models:
  majority:
  tfidf:
  bleach:
  boe:
  kermit:
  boe_kermit:
  sbert:
  bert_frozen: {preset: bert, regime: frozen}
  minilm:
  ensemble:
seeds: [0]
