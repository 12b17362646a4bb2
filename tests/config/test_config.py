from pathlib import Path

import pytest

from outdomain import OutdomainError
from outdomain.classifiers.presets import DEFAULT_MODELS, PRESETS
from outdomain.config import load_config
from outdomain.home import bundle
from outdomain.settings import Download

TASK = "tasks:\n  notes:\n    data: notes.csv\n"


@pytest.fixture
def load(tmp_path):
    (tmp_path / "notes.csv").touch()

    def written(text, encoding="utf-8"):
        (tmp_path / "config.yaml").write_bytes(text.encode(encoding))
        return load_config(tmp_path / "config.yaml")

    return written


def test_a_task_with_only_data_is_complete(load, tmp_path):
    config = load(TASK)
    assert config.tasks["notes"].data == tmp_path / "notes.csv"
    assert config.tasks["notes"].splitting.kind == "grouped"
    assert list(config.models) == DEFAULT_MODELS["standard"]
    assert config.models["ensemble"].members == ("sbert", "tfidf")
    assert config.stories is None


def test_parts_make_the_split_given(load):
    assert (
        load("tasks: {a: {data: {train: notes.csv, test: notes.csv}}}").tasks["a"].splitting.kind == "given"
    )


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (TASK.replace("\n", "\r\n"), "utf-8-sig"),
        (TASK + "# café\n", "cp1252"),
        (TASK, "utf-16"),
        (TASK.replace("  ", "\t"), "utf-8"),
        (TASK.replace("\n", " \t\n") + "stories:\n  # authored: tales\nmodels:\n", "utf-8"),
        ("tasks: {notes: notes.csv}", "utf-8"),
    ],
)
def test_ways_of_saving_one_config(load, text, encoding):
    assert load(text, encoding) == load(TASK)


def test_values_stay_as_typed(load):
    config = load(
        "tasks: {2024: {data: {classes: {no: notes.csv, 01: notes.csv, 1.10: notes.csv}}, text: 2,"
        " label: on}}\n"
        "models: {bert: {learning_rate: 3e-5, warmup: 0.10}}"
    )
    task = config.tasks["2024"]
    assert (list(task.data.classes), task.text, task.label) == (["no", "01", "1.10"], "2", "on")
    assert (config.models["bert"].learning_rate, config.models["bert"].warmup) == (3e-5, 0.1)


def test_presets_have_the_papers_dimensions(load):
    models = load(TASK + f"models: [{', '.join(PRESETS)}]\nvectors: glove-wiki-gigaword-300").models
    assert (models["boe"].hidden, models["boe"].activation) == ((150, 50), "relu")
    assert models["boe"].method == "network on gensim vectors glove-wiki-gigaword-300"
    retrained = models["boe_retrained"]
    assert (retrained.hidden, retrained.activation) == ((150, 150), "tanh")
    assert (retrained.word2vec.dimensions, retrained.word2vec.epochs) == (300, 5)
    kermit = models["kermit"]
    assert (kermit.trees.dimensions, kermit.hidden, kermit.dropout) == (4000, (4000, 2000), 0.1)
    assert not models["bert"].checkpoint.trust_remote_code


def test_models_under_their_own_names(load):
    models = load(
        TASK + "models:\n  - tfidf\n  - nb_pos: {preset: nb, view: pos}\n"
        "  - mine: {checkpoint: a/b, regime: frozen}\n"
        "  - kermit: {trees: {parser: 'http://localhost:9000', composition: convolution}}"
    ).models
    assert [model.kind for model in models.values()] == ["tfidf", "bayes", "frozen", "network"]
    assert models["kermit"].method == "network on CoreNLP trees (convolution)"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TASK + "modles: [nb]", "unknown key 'modles'. Did you mean 'models'"),
        (TASK + "    lable: queue", "tasks.notes: unknown key 'lable'. Did you mean 'label'"),
        (TASK + "models: [kermitt]", "unknown model 'kermitt'. Did you mean 'kermit'"),
        (TASK + "models: {bert: {epoch: 2}}", "models.bert: unknown key 'epoch'. Did you mean 'epochs'"),
        (TASK + "models: {bert: {regime: froze}}", "Did you mean 'frozen'"),
        (TASK + "models: {nb: {alpha: -1}}", "models.nb.alpha: .* greater than 0"),
        (TASK + "models: [ensemble]", "no models to combine"),
        (TASK + "    split: groups", "tasks.notes.split: .*Did you mean 'grouped'"),
        (TASK + "    split: given", "needs data that names its parts"),
        (TASK + "    folds: 1", "tasks.notes: folds"),
        (TASK + "    also_test_on: note", "no task 'note'. Did you mean 'notes'"),
        (TASK + "seeds: 3", "list the seeds"),
        (TASK + "tasks: {}", "line 4: 'tasks' is given twice"),
        (TASK + "models: [nb", "line 4"),
        (TASK + "study: darkweb", "Did you mean 'darknet'"),
        (TASK + f"seeds: {list(range(6000))}", "the limit is 20,000"),
        (TASK + "#" * 1_000_000, "over 1 MB"),
        ("tasks: {a: {data: note.csv}}", "tasks.a.data: .*note.csv does not exist. Did you mean 'notes.csv'"),
        ("tasks: {a: {text: body}}", "tasks.a.data: this key is required"),
        ("tasks: {../a: notes.csv}", "a name has up to 80"),
        ("tasks: {a: notes.csv, A: notes.csv}", "differ only in case"),
        ("seeds: [0]", "nothing to run"),
        ("", "has no settings"),
        ("a: &a [*a]", "past the limit"),
        ("a: " + "[" * 5000, "not readable"),
        (
            "a0: &a0 [x]\n" + "".join(f"a{i}: &a{i} [{f'*a{i - 1}, ' * 9}]\n" for i in range(1, 12)),
            "past the limit",
        ),
    ],
    ids=lambda value: value[-25:],
)
def test_mistakes_are_explained(load, text, message):
    with pytest.raises(OutdomainError, match=message) as caught:
        load(text)
    assert "config.yaml" in str(caught.value) and len(str(caught.value)) < 500


def test_a_study_downloads_unless_there_is_a_local_copy(load, tmp_path):
    study = load("study: darknet")
    sources = {source for task in study.tasks.values() for source in task.sources()}
    assert len(sources) == 15 and all(isinstance(source, Download) for source in sources)
    for source in sources:
        (tmp_path / "copy" / source.local).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "copy" / source.local).touch()
    local = load(
        "study: darknet\nlocal_copy: copy\nmodels: [nb]\ntasks: {ebay: {repeats: 2}, ebay_published: false}"
    )
    assert all(isinstance(source, Path) for task in local.tasks.values() for source in task.sources())
    assert (list(local.models), len(local.tasks), local.tasks["ebay"].splitting.count) == (["nb"], 5, 2)
    assert local.tasks["drugs"].also_test_on == ("forums",)


def test_the_bundled_example_needs_no_corpus_download():
    example = load_config(bundle() / "config.yaml")
    assert all(
        source.is_relative_to(bundle()) for task in example.tasks.values() for source in task.sources()
    )


def test_effort_picks_the_models_unless_they_are_named(load):
    assert list(load(TASK + "effort: quick").models) == ["majority", "tfidf"]
    best = load(TASK + "effort: best\nprecision: float32").models
    assert best["ensemble"].members == ("sbert", "tfidf", "tuned") and not best["ensemble"].shortcut
    assert best["tuned"].precision == "float32"
    assert list(load(TASK + "effort: best\nmodels: [bleach]").models) == ["bleach"]
    assert list(load("study: darknet\neffort: quick").models) == ["majority", "tfidf"]
    with pytest.raises(OutdomainError, match=r"effort.*quick"):
        load(TASK + "effort: fast")
