# The DarkNet paper's five transformers. It gives no recipe, so each is run twice: fine-tuned, and frozen under
# a head that is trained for 5 epochs at 3e-5, as in the KERMIT authors' example. This wants a GPU.
study: darknet
report: {title: "DarkNet study, transformers"}
keep: best
models:
  majority:
  bert:
  bert_multi:
  electra:
  xlnet:
  ernie:
  bert_short: {preset: bert, regime: frozen, schedule: short}
  bert_multi_short: {preset: bert_multi, regime: frozen, schedule: short}
  electra_short: {preset: electra, regime: frozen, schedule: short}
  xlnet_short: {preset: xlnet, regime: frozen, schedule: short}
  ernie_short: {preset: ernie, regime: frozen, schedule: short}
  bert_frozen: {preset: bert, regime: frozen}
  bert_adapted: {preset: bert, regime: adapted}
