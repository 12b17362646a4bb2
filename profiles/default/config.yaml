# Snakemake finds this only beside the Snakefile. It outranks any other profile, so it sets no resources.
keep-going: true                 # one model's failure leaves the others to finish
nolock: true                     # the workflow takes its own lock, which a crash cannot leave behind
rerun-incomplete: true
rerun-triggers: [mtime, params]  # a rule's digest covers its inputs and code, and survives a reinstall
scheduler: greedy
