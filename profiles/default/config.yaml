# Snakemake finds this only beside the Snakefile. It outranks any other profile, so it sets no resources.
keep-going: true         # one model's failure leaves the others to finish
nolock: true             # the workflow takes its own lock, which a crash cannot leave behind
rerun-incomplete: true
rerun-triggers: [mtime]  # and every input is ancient: keys in file names decide what runs
drop-metadata: true
scheduler: greedy
quiet: [rules, host]     # each job says what it did, and a failure is explained at the end
