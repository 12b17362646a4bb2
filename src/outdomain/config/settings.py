"""The settings of a whole run, and of one task."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, ValidationError, ValidationInfo, field_validator, model_validator

from outdomain.classifiers.objective import MetricName
from outdomain.classifiers.presets import DEFAULT_MODELS, Effort
from outdomain.classifiers.settings import Learner
from outdomain.config.models import expand_models
from outdomain.corpora.settings import Corpus, Parts, Split
from outdomain.errors import suggest
from outdomain.features.settings import PIPELINE
from outdomain.report.settings import Report
from outdomain.settings import LocalPath, Name, NameOrPath, Precision, Settings
from outdomain.stories.settings import Stories

MOST_RUNS = 20_000  # tasks × folds × models × seeds
Seed = Annotated[int, Field(ge=0, lt=2**31)]
_ClusterName = Annotated[str, Field(pattern=r"^[\w.,@:-]+$")]
Percent = Annotated[float, Field(ge=0, le=100)]


class Task(Corpus):
    """A corpus, how to split it, and where else to test the models trained on it."""

    split: Literal["grouped", "given", "ordered", "shuffled"] | None = None
    """How rows are divided. By default, it is `given` if the data names its parts, by date if `time` is set,
    and otherwise `grouped`."""
    folds: int | None = None
    """The number of folds in cross-validation, or of cut points in time. By default, the groups or dates
    decide."""
    repeats: int | None = None
    """The number of independent draws of one split. They are reported as folds."""
    test_share: float | None = None
    """The test set's share of all rows, 0.2 by default. Without `folds` or `repeats`, setting it asks for a
    single split."""
    dev_share: float | None = None
    """The development set's share of the rows that are not tested, 0.1 by default."""
    split_seed: Seed = 0
    """The seed of the split. The models' seeds do not change the split."""
    metric: MetricName | None = None
    """The figure that ranks, tests and recommends models. By default, it is chosen from the class balance."""
    positive: str | None = None
    """The class that matters. By default, it is the smaller of two unbalanced classes."""
    also_test_on: tuple[str, ...] = ()
    """Other tasks, whose test rows are scored with this task's models."""
    published: dict[str, dict[str, Percent]] = Field(default_factory=dict)
    """A paper's accuracies in per cent, to show beside ours, by test task and then by model."""

    @model_validator(mode="before")
    @classmethod
    def _shorthands(cls, given: Any) -> Any:
        given = {"data": given} if isinstance(given, str) else given
        if isinstance(given, dict) and isinstance(given.get("also_test_on"), str):
            return {**given, "also_test_on": [given["also_test_on"]]}
        return given

    @field_validator("time", mode="before")
    @classmethod
    def _dates_or_false(cls, given: Any) -> Any:
        if str(given).lower() == "true" or not isinstance(given, str | int | None):
            raise ValueError("name one column, or write false for no dates")
        return None if given is None else False if str(given).lower() == "false" else str(given)

    @field_validator("positive", mode="before")
    @classmethod
    def _as_a_label(cls, given: Any) -> Any:
        return str(given).lower() if isinstance(given, bool) else given

    @model_validator(mode="after")
    def _can_be_split(self) -> Self:
        try:
            kind = self.splitting.kind
        except ValidationError as error:
            first = error.errors()[0]
            raise ValueError(
                ": ".join([*map(str, first["loc"]), first["msg"].removeprefix("Value error, ")])
            ) from None
        if kind == "given" and not self.has_parts:
            raise ValueError("`split: given` needs data that names its parts: {train: ..., test: ...}")
        return self

    @property
    def has_parts(self) -> bool:
        return isinstance(self.data, Parts)

    @property
    def corpus(self) -> Corpus:
        given = {name: getattr(self, name) for name in Corpus.model_fields}
        # A file may lie newest first, so its dates outrank its order.
        if self.split == "ordered" and self.time is None:
            given["time"] = True
        return Corpus.model_construct(**given)

    @property
    def splitting(self) -> Split:
        """As the config has it. The catalogue's `splits` have the folds that the data decides."""
        given = self.model_dump(include={"folds", "repeats", "test_share", "dev_share"}, exclude_none=True)
        kind = self.split or ("given" if self.has_parts else "ordered" if self.time else "grouped")
        return Split(
            kind="temporal" if kind == "ordered" and self.time else kind, seed=self.split_seed, **given
        )

    @property
    def leaves_folds_open(self) -> bool:
        """Whether its groups or dates decide the number of folds. A download is not there to be counted."""
        kind, is_set = self.splitting.kind, self.folds or self.repeats or self.test_share
        by_data = kind == "temporal" or (kind == "grouped" and self.group is not False)
        at_most = kind == "ordered" and bool(
            self.folds
        )  # the first group or date has no past to be tested by
        return (at_most or (by_data and not is_set)) and all(
            isinstance(source, Path) for source in self.sources()
        )


def _distinct(named: dict[str, Any]) -> dict[str, Any]:
    # They name folders, and macOS and Windows drives ignore case.
    if len({name.casefold() for name in named}) < len(named):
        raise ValueError("two names differ only in case. Rename one")
    return named


class Slurm(Settings):
    """Where the SLURM profile queues jobs. What is left out is the cluster's default."""

    account: _ClusterName | None = None
    """The account that jobs are charged to."""
    partition: _ClusterName | None = None
    """The partition for jobs that need no GPU."""
    gpu_partition: _ClusterName | None = None
    """The partition for jobs that need a GPU. By default, it is `partition`."""

    def queues(self) -> dict[str, str | None]:
        return {**self.model_dump(), "gpu_partition": self.gpu_partition or self.partition}


class Config(Settings):
    study: str | None = None
    """A bundled study, whose settings this config amends."""
    local_copy: LocalPath | None = None
    """A folder that holds a study's files, which are then not downloaded."""
    results: Path = Path("results")
    """The folder in which everything is written, relative to the working directory."""
    spacy: NameOrPath = PIPELINE
    """The spaCy pipeline: an installed package, a folder, or a name to fetch from conda-forge."""
    vectors: NameOrPath | None = None
    """Static word vectors: a spaCy pipeline, a gensim name such as `glove-wiki-gigaword-300`, or a GloVe or
    word2vec file (text, `.gz` or `.bin`). By default, they are those of `spacy`."""
    precision: Precision = "auto"
    """With `auto`, transformers compute in bfloat16 where the machine has it. A model may set its own."""
    effort: Effort = "standard"
    """Picks the models, unless `models` names them."""
    tasks: Annotated[dict[Name, Task], AfterValidator(_distinct)] = Field(default_factory=dict)
    """The labelled corpora, by name. A bare path stands for a task's `data`."""
    models: Annotated[dict[Name, Learner], AfterValidator(_distinct)] = Field(None, validate_default=True)
    """A list of presets, or a mapping from each model's name to its settings. By default, `effort` picks
    them."""
    seeds: tuple[Seed, ...] = Field((0, 1, 2), min_length=1)
    """Each model is trained once for each seed. A model with no randomness runs once, as seed 0."""
    keep: Literal["all", "best"] = "all"
    """With `best`, only each model's best seed in each fold stays on disk, judged on development rows. The
    figures of all seeds are kept."""
    threads: int | None = Field(None, ge=1)
    """The threads of a job that runs a transformer. By default, they are the machine's cores up to 8, or 4 on
    a cluster. Their number can change the last digits of a model's weights."""
    seeds_together: int | None = Field(None, ge=1)
    """The number of seeds that one fine-tuning job trains. By default, it is 5 with a GPU or a cluster, and
    otherwise 1."""
    stories: Stories | None = None
    """The stories to score and compare."""
    report: Report = Report()
    """What the report shows."""
    slurm: Slurm = Slurm()
    """Where jobs are queued on a cluster."""

    @field_validator("tasks", mode="before")
    @classmethod
    def _without_those_switched_off(cls, given: Any) -> Any:
        return (
            {name: task for name, task in given.items() if task is not False}
            if isinstance(given, dict)
            else given
        )

    @field_validator("models", mode="before")
    @classmethod
    def _presets(cls, given: Any, info: ValidationInfo) -> Any:
        spacy = info.data.get("spacy", PIPELINE)
        vectors, precision = info.data.get("vectors") or spacy, info.data.get("precision", "auto")
        given = given or DEFAULT_MODELS[info.data.get("effort", "standard")]
        return expand_models(given, spacy, vectors, precision)

    @field_validator("models")
    @classmethod
    def _combined(cls, models: dict[str, Learner]) -> dict[str, Learner]:
        return {name: model.among(name, models) for name, model in models.items()}

    @field_validator("seeds", mode="before")
    @classmethod
    def _listed(cls, given: Any) -> Any:
        if not isinstance(given, list | tuple):
            raise ValueError("list the seeds, such as [0, 1, 2]")
        return given

    @field_validator("seeds")
    @classmethod
    def _ordered(cls, seeds: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted(set(seeds)))

    def _check_multi_label(self) -> None:
        unable = [name for name, model in self.models.items() if not model.serves_multi_label]
        for name, task in self.tasks.items():
            for other in task.also_test_on:
                if bool(task.label_separator) != bool(self.tasks[other].label_separator):
                    raise ValueError(
                        f"tasks.{name}.also_test_on: set `multi_label` for both tasks, or for neither"
                    )
            if task.label_separator and unable:
                raise ValueError(
                    f"'{unable[0]}' gives each row one label, and the task '{name}' is multi-label. Leave "
                    "it out of `models`. If it is your own learner and can give several, set its "
                    "`multi_label: true`"
                )
            if task.label_separator and task.metric == "balanced_accuracy":
                raise ValueError(
                    f"tasks.{name}.metric: a multi-label task has no balanced accuracy. Use macro_f1"
                )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.tasks and not self.stories:
            raise ValueError("there is nothing to run. Add `tasks:` or `stories:`")
        named = [(f"tasks.{name}.also_test_on", task.also_test_on) for name, task in self.tasks.items()]
        named += [(f"models.{n}.predictions", tuple(m.given_predictions())) for n, m in self.models.items()]
        for place, others in named:
            for other in set(others) - set(self.tasks):
                raise ValueError(f"{place}: there is no task '{other}'. {suggest(other, self.tasks)}")
        self._check_multi_label()
        on_trees = any(model.reads_trees for model in self.models.values())
        for name, task in self.tasks.items():
            for other in task.also_test_on:
                if on_trees and task.trees and not self.tasks[other].trees:
                    raise ValueError(
                        f"tasks.{other} needs a `trees` column, since the models of '{name}' read one"
                    )
        runs = sum(task.splitting.count for task in self.tasks.values()) * len(self.models) * len(self.seeds)
        if runs > MOST_RUNS:
            raise ValueError(
                f"tasks, folds, models and seeds multiply to {runs:,} runs; the limit is {MOST_RUNS:,}"
            )
        return self
