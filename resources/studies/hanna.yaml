# Six language models against people, on 96 shared prompts. The stories are from the HANNA benchmark
# (dig-team/hanna-benchmark-asg, MIT). Nothing is tuned, so there is no transfer rate.
#
# To read the file from a folder instead of downloading it, add `local_copy: FOLDER`.

report: {title: Six story generators against people}

stories:
  # Small models, since this is half a million tokens. Remove these two lines for the defaults.
  language_model: distilbert/distilgpt2
  encoder: sentence-transformers/all-MiniLM-L6-v2
  reference: human
  collections:
    # The table repeats each human story beside each model's. It is scored and counted once.
    human:
      data: &table
        url: https://raw.githubusercontent.com/dig-team/hanna-benchmark-asg/282f27536a5d05ad4ce14298abcd70c45668fed2/hanna_llm_stories.csv
        sha256: "91f46039ed696be653374eccb38141ac6b8d8b5c675bf48a5032bc9317b50753"
        local: hanna/hanna_llm_stories.csv
      text: Human
    Llama-7b: {data: *table, text: Story, where: {Model: Llama-7b}}
    Mistral-7b: {data: *table, text: Story, where: {Model: Mistral-7b}}
    Beluga-13b: {data: *table, text: Story, where: {Model: Beluga-13b}}
    OrcaPlatypus-13b: {data: *table, text: Story, where: {Model: OrcaPlatypus-13b}}
    LlamaInstruct-30b: {data: *table, text: Story, where: {Model: LlamaInstruct-30b}}
    Platypus2-70b: {data: *table, text: Story, where: {Model: Platypus2-70b}}
