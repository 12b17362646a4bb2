import random

import pytest
import toy
from workflow.project import Project

NETWORK = {"trees": {"dimensions": 64}, "hidden": [8], "epochs": 3}


def noisy_notes(count, seed=0):
    """With some wrong labels, so that figures differ when anything does."""
    rng = random.Random(seed)
    return [
        (text, rng.choice(list(toy.CUES)) if rng.random() < 0.3 else label)
        for text, label in toy.notes(count, seed=seed)
    ]


@pytest.fixture(scope="session")
def finished_project(tmp_path_factory):
    """One clean run. Tests take copies of it."""
    root = tmp_path_factory.mktemp("workflow")
    config = {
        "tasks": {"notes": {"data": "notes.csv"}},
        "models": {
            "tfidf": {},
            "bleach": {},
            "kermit": NETWORK,
            "ensemble": {"members": ["kermit", "tfidf"]},
        },
        "seeds": [0, 1],
    }
    project = Project(root / "my project é", config)
    toy.write_csv(project.folder / "notes.csv", noisy_notes(150))
    toy.write_csv(project.folder / "more.csv", noisy_notes(90, seed=1))
    project.output = project.run("--cores", "8", "--resources", "gpu=1")
    return project


@pytest.fixture
def project(finished_project, tmp_path):
    return finished_project.copy(tmp_path / "copy")
