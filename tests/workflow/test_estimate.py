"""What a run says of its time. No workflow is run here."""

import logging
from types import SimpleNamespace

import pytest
import toy

from outdomain.config import load_config
from outdomain.corpora.documents import write_documents
from outdomain.pipeline import estimate
from outdomain.pipeline.catalogue import Catalogue
from outdomain.pipeline.tracking import job_name


@pytest.mark.parametrize(
    ("least", "most", "said"),
    [
        (1, 4, "5 seconds"),
        (12, 48, "10 to 50 seconds"),
        (22, 88, "20 seconds to 1 minute"),
        (410, 1640, "7 to 25 minutes"),
        (7000, 28_000, "2 to 8 hours"),
    ],
)
def test_times_are_round(least, most, said):
    assert estimate.span(least, most) == said


def test_it_speaks_once_the_corpus_is_read_and_then_follows_the_pace(tmp_path, capsys, monkeypatch):
    toy.write_csv(tmp_path / "notes.csv", toy.notes(3000))
    (tmp_path / "config.yaml").write_text("effort: best\ntasks: {notes: notes.csv}")
    config, clock = load_config(tmp_path / "config.yaml"), SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(estimate, "time", clock)
    run = SimpleNamespace(
        config=config, catalogue=Catalogue(config, [], {"notes": 1}), results=tmp_path, has_gpu=False
    )
    told = estimate.TimeEstimate(run)

    def finish(number, seconds=0):
        (rule, wildcards), end = jobs[number], clock.monotonic() + seconds
        facts = {
            "event": "job_info",
            "jobid": number,
            "rule_name": rule,
            "wildcards": wildcards,
            "threads": 1,
        }
        told.follow(logging.makeLogRecord(facts))
        clock.monotonic = lambda: end
        assert told.follow(logging.makeLogRecord({"event": "job_finished", "job_id": number}))
        return capsys.readouterr().err

    seeds = {n: ("fine_tune", {"task": "notes", "model": "tuned", "run": f"seed-{n}"}) for n in range(3)}
    jobs = {9: ("read", {"corpus": "notes"}), **seeds}
    run.wanted = {job_name(*job): job for job in jobs.values()}
    run.tracker = SimpleNamespace(is_outdated=lambda *_: True)
    told.start(1)
    assert not capsys.readouterr().err
    (tmp_path / "corpora/notes").mkdir(parents=True)
    write_documents(config.tasks["notes"].corpus, tmp_path / "corpora/notes/documents.parquet")
    assert finish(9).endswith(" minutes on 1 core.\n")
    assert not finish(0, 6000) and not finish(1, 6000)
    # At this pace the third takes 100 minutes. The first guess, which was far quicker, still counts a little.
    assert told.left() in [f"About {minutes} minutes left." for minutes in (85, 90, 95)]
    finish(2)
    assert not told.left()
