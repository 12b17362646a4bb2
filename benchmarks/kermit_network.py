"""The KERMIT network (4,000-4,000-2,000-2) over five seeds, against a plain torch loop.

Both sides train on the same 924 made-up rows, with the same batch size and epochs, and check a development
set after each epoch. Times are CPU seconds on one thread, as the workflow runs a network.
"""

import copy
import time

import numpy as np
import torch
from torch import nn

from outdomain.classifiers.learners.descent import descend
from outdomain.classifiers.presets import PRESETS
from outdomain.classifiers.settings import Network

SETTINGS = Network(**PRESETS["kermit"] | {"epochs": 2, "patience": None})
SEEDS = range(5)


def made_up(rows, rng):
    labels = rng.integers(2, size=rows)
    x = rng.normal(scale=0.25, size=(rows, 4000)).astype(np.float32)
    x[:, :200] += 0.06 * (labels[:, None] - 0.5)
    return x, labels


def build():
    return nn.Sequential(
        *(nn.Linear(4000, 4000), nn.ReLU(), nn.Dropout(0.1)),
        *(nn.Linear(4000, 2000), nn.ReLU(), nn.Dropout(0.1)),
        nn.Linear(2000, 2),
    )


def plain(train, dev, seed):
    torch.manual_seed(seed)
    model, (x, labels) = build(), map(torch.from_numpy, train)
    optimiser = torch.optim.Adam(model.parameters(), lr=SETTINGS.learning_rate)
    for _ in range(SETTINGS.epochs):
        model.train()
        for rows in torch.randperm(len(x)).split(SETTINGS.batch_size):
            optimiser.zero_grad()
            nn.functional.cross_entropy(model(x[rows]), labels[rows]).backward()
            optimiser.step()
        with torch.no_grad():
            model.eval()(torch.from_numpy(dev[0]))
        best = copy.deepcopy(model.state_dict())
    return list(best.values())


def ours(train, dev, seed):
    return list(map(torch.from_numpy, descend(SETTINGS, train, dev, 2, seed)[0]))


def main():
    torch.set_num_threads(1)
    rng = np.random.default_rng(0)
    train, dev, test = made_up(924, rng), made_up(103, rng), made_up(1000, rng)
    model = build().eval().requires_grad_(False)
    torch.optim.Adam(model.parameters())  # its imports are not part of the loop
    seconds, accuracy = {plain: 0.0, ours: 0.0}, {plain: [], ours: []}
    for seed in SEEDS:
        for loop in seconds:
            start = time.process_time()
            parameters = loop(train, dev, seed)
            seconds[loop] += time.process_time() - start
            model.load_state_dict(dict(zip(model.state_dict(), parameters, strict=True)))
            accuracy[loop].append(np.mean(model(torch.from_numpy(test[0])).argmax(1).numpy() == test[1]))
    for loop, spent in seconds.items():
        found = f"accuracy {np.mean(accuracy[loop]):.3f} ± {np.std(accuracy[loop], ddof=1):.3f}"
        print(f"{loop.__name__}: {spent:.1f} s, {seconds[plain] / spent:.2f}x, {found}")


if __name__ == "__main__":
    main()
