# BANKING77 (Casanueva et al. 2020, CC BY 4.0) under its official split: a stand-in for a user's own corpus.
report: {title: BANKING77}
tasks:
  banking77:
    label: category
    data:
      train:
        url: https://raw.githubusercontent.com/PolyAI-LDN/task-specific-datasets/57ec275d8078af65b7731c2a98be812d844a6d6b/banking_data/train.csv
        sha256: "b06e26ac675513959a63135f11b94ea7786ed02da65db93a5650d8838cbc664b"
        local: banking77/train.csv
      test:
        url: https://raw.githubusercontent.com/PolyAI-LDN/task-specific-datasets/57ec275d8078af65b7731c2a98be812d844a6d6b/banking_data/test.csv
        sha256: "d12d6e3bc4c3103966ae786dc435913c0c563dfa328f5a3646d0e62cfeeb474d"
        local: banking77/test.csv
