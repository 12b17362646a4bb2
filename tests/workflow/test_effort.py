import re

import toy
from workflow.project import Project


def test_a_quick_run_gives_a_verdict_with_no_network(tmp_path, serve):
    requests = []
    mock = serve(lambda request, body: requests.append(request.path) or (404, b"")).url
    project = Project(tmp_path, None)
    toy.write_csv(tmp_path / "notes.csv", toy.notes(3000))
    (tmp_path / "config.yaml").write_text("effort: quick\ntasks: {notes: notes.csv}\n")
    caches = ("HF_HOME", "HF_HUB_CACHE", "XDG_CACHE_HOME", "OUTDOMAIN_CACHE")
    project.environment |= dict.fromkeys(caches, str(tmp_path / "empty"))
    project.environment |= dict.fromkeys(("HF_ENDPOINT", "http_proxy", "https_proxy"), mock)
    output = project.outdomain("run")
    assert not requests and "Downloading" not in output
    assert re.search(r"Use +tfidf", output)
    said = re.search(r"This should take \d+ to \d+ seconds on \d+ cores?\.", output)
    assert said and said.start() < output.index("Training and testing")
