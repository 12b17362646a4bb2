"""What the workflow asks of a learner's settings."""

from outdomain.features.settings import Feature
from outdomain.settings import Settings


class Kind(Settings):
    """The base of each kind of learner's settings."""

    @property
    def module(self) -> str:
        """The dotted name of the module that has `fit` and `load`."""
        return f"outdomain.classifiers.{self.model_dump(include={'kind'})['kind']}"

    @property
    def seeded(self) -> bool:
        """Whether the seed changes the result. If not, the model is trained once."""
        return False

    @property
    def method(self) -> str:
        """One line for tables, naming the vectors, parser or checkpoint that results depend on."""
        return self.module

    def features(self) -> list[Feature]:
        """The features that the learner reads, for the workflow to compute ahead."""
        return []
