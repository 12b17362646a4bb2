"""A final model, made by the functions that the rules call, and a made-up corpus with several sources."""

import numpy as np
from corpora.synthetic import word
from toy import write_csv

from outdomain.classifiers import prediction, training
from outdomain.classifiers.evaluation.study import RunFiles, Study, TaskFiles
from outdomain.classifiers.final import train_final
from outdomain.classifiers.settings import Tfidf
from outdomain.corpora.documents import write_documents
from outdomain.corpora.settings import Corpus, Split
from outdomain.corpora.split import write_split

CLASSES = ["billing", "fault", "login"]
HEADER = ("text", "queue", "site")
QUICK = {"tfidf": Tfidf(character_ngrams=2, word_ngrams=1)}


def tickets(count, sites, seed):
    """Some words tell a class everywhere, and others only on one site. Each site also has its own name."""
    random, rows = np.random.default_rng(seed), []
    for number in range(count):
        site, label = sites[number % len(sites)], int(random.integers(3))
        words = [*random.integers(100, 160, size=6), *[1000 + 100 * site] * (random.random() < 0.6)]
        words += [10 * label + n for n in random.integers(10, size=random.binomial(3, 0.4))]
        words += [1010 + 100 * site + label] * (random.random() < 0.8)
        rows.append((" ".join(map(word, random.permutation(words))), CLASSES[label], f"site {site}"))
    return rows


def ship(root, rows, header=HEADER, models=QUICK, folds=4, stored=None, text=True, **corpus):
    """The folder of the final model. The folds' models are under results/models, as in a run."""
    files = {key: root / key for key in ("documents", "split", "audit", "optimism")}
    settings, runs = Split(folds=folds), []
    corpus = {"label": "queue", "group": "site"} | corpus
    write_documents(Corpus(data=write_csv(root / "data.csv", rows, header), **corpus), files["documents"])
    write_split(files["split"], files["documents"], settings)
    features = stored(files["documents"]) if stored else {}
    for fold in range(settings.count):
        folders = {name: root / f"results/models/task/{name}/seed-0/fold-{fold}" for name in models}
        for (name, learner), folder in zip(models.items(), folders.values(), strict=True):
            folder.mkdir(parents=True)
            place = (files["documents"], files["split"], fold, features)
            training.train({0: folder}, learner, *place, {each: folders[each] for each in learner.built_on()})
            run = {"task": "task", "test": "task", "model": name, "seed": 0, "fold": fold}
            prediction.predict(path := root / f"{name}-{fold}.parquet", run, folder, *place)
            runs.append(RunFiles(**run, folder=folder, predictions=path))
    study = Study(tasks={"task": TaskFiles(**files, settings=settings, published={})}, runs=runs)
    (final := root / "results/final/task").mkdir(parents=True)
    train_final(final / "model.json", study, models, features, {}, text)
    return final
