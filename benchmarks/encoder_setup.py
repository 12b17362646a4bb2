"""What the encoders' benchmarks share: corpora, checkpoints, threads and the clock."""

import csv
import os
import time
from pathlib import Path

import numpy as np
import torch
import transformers
from huggingface_hub import snapshot_download

from outdomain import runtime

MAX_TOKENS = 256
DARKNET = {"drugs": ("onion_drugs_legal", "onion_drugs_illegal"), "ebay": ("ebay", "onion_drugs_legal")}
TABLES = {"banking77": "banking77/train.csv"} | {
    name: f"sources/{name}.csv" for name in ("reviews", "sentences", "headlines")
}


def add_threads(parser):
    """Parse the arguments, with --threads among them."""
    parser.add_argument("--threads", type=int, default=runtime.threads())
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    os.environ["RAYON_NUM_THREADS"] = str(args.threads)  # the tokenizers'
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return args


def local(name):
    wanted = ["*.json", "*.txt", "*.model", "model.safetensors"]
    return Path(name if Path(name).is_dir() else snapshot_download(name, allow_patterns=wanted)).absolute()


def corpus(name):
    """Shuffled texts and their labels, from a corpus in OUTDOMAIN_DATA or a CSV file of text and label."""
    if name in DARKNET | TABLES and "OUTDOMAIN_DATA" not in os.environ:
        raise SystemExit(f"Set OUTDOMAIN_DATA to the folder that holds {TABLES.get(name, 'darknet/')}.")
    data = Path(os.environ.get("OUTDOMAIN_DATA", ""))
    if name in DARKNET:
        parts = [data / "darknet" / "splits" / part for part in ("train", "validation")]
        files = [part / f"{subset}.txt" for subset in DARKNET[name] for part in parts]
        pairs = [(text, file.stem) for file in files for text in file.read_text("utf-8").splitlines()]
    else:
        with (data / TABLES[name] if name in TABLES else Path(name)).open(
            encoding="utf-8", newline=""
        ) as file:
            pairs = [row[:2] for row in csv.reader(file)][1:]
    texts, labels = zip(*(pairs[i] for i in np.random.default_rng(0).permutation(len(pairs))), strict=True)
    return list(texts), np.unique(labels, return_inverse=True)[1]


def clock():
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    elif torch.get_num_threads() == 1:
        return time.process_time()  # the same as the wall's on an idle machine, and right on a busy one
    return time.perf_counter()
