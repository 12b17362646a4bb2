"""From the `models:` section, as users write it, to the settings of each learner."""

from typing import Any

from outdomain.classifiers.presets import PRESETS
from outdomain.config.syntax import patched
from outdomain.errors import suggest

_REGIMES = ("frozen", "fine_tuned", "adapted")
# A model with a name of its own is known by the key that it cannot do without.
_KINDS = {"checkpoint": "transformer", "learner": "own", "predictions": "external", "members": "ensemble"}


def _by_name(section: Any) -> dict[str, Any]:
    if isinstance(section, str):
        section = [name.strip() for name in section.split(",")]
    if isinstance(section, dict):
        return section
    if not isinstance(section, list):
        raise ValueError("expected a list of names, or a mapping from name to settings")
    models: dict[str, Any] = {}
    for entry in section:
        for name, settings in (entry if isinstance(entry, dict) else {str(entry): None}).items():
            if models.setdefault(name, settings) != settings:
                raise ValueError(
                    f"'{name}' is listed twice. Give the second another name and `preset: {name}`"
                )
    return models


def _with_preset(name: str, given: dict[str, Any]) -> dict[str, Any]:
    given = dict(given)
    preset = str(given.pop("preset", name))
    if preset.lower() in PRESETS:
        return patched(PRESETS[preset.lower()], given)
    kind = given.get("kind") or next((kind for key, kind in _KINDS.items() if key in given), None)
    if preset != name or not kind:
        own = " A model with a name of its own needs `preset`, `checkpoint` or `learner`." if given else ""
        raise ValueError(f"unknown model '{preset}'. {suggest(preset, PRESETS)}{own}")
    return {**given, "kind": kind}


def _network(model: dict[str, Any], spacy: str, vectors: str) -> None:
    if isinstance(model.get("vectors"), str):
        model["vectors"] = {"source": model["vectors"]}
    if isinstance(model.get("vectors"), dict):
        model["vectors"] = {"source": vectors, **model["vectors"]}
    if isinstance(trees := model.get("trees"), dict):
        parser = trees.get("parser", {})
        parser = {"url": parser} if isinstance(parser, str) else parser
        if isinstance(parser, dict):
            defaults = {"kind": "corenlp"} if "url" in parser else {"kind": "parses", "spacy": spacy}
            parser = defaults | parser
        model["trees"] = {**trees, "parser": parser}


def expand_models(section: Any, spacy: str, vectors: str) -> dict[str, dict[str, Any]]:
    """Each model's settings, still to be validated, with its preset and the config's resources filled in."""
    models = {}
    for name, given in _by_name(section).items():
        if not isinstance(given, dict | None):
            raise ValueError(f"the settings of '{name}' must be a mapping, such as {{preset: tfidf}}")
        model = models[name] = dict(_with_preset(name, given or {}))
        if model["kind"] in ("transformer", "frozen") and "regime" in model:
            if (regime := str(model.pop("regime")).replace("-", "_")) not in _REGIMES:
                raise ValueError(f"'{name}' has the unknown regime '{regime}'. {suggest(regime, _REGIMES)}")
            model |= {"kind": "frozen"} if regime == "frozen" else {"kind": "transformer", "regime": regime}
        elif model["kind"] in ("bayes", "svm"):
            model.setdefault("spacy", spacy)
        elif model["kind"] == "network":
            _network(model, spacy, vectors)
    trained = [name for name, model in models.items() if model["kind"] not in ("ensemble", "external")]
    for name, model in models.items():
        if model["kind"] == "ensemble":
            members = model.get("members") or [m for m in trained if models[m]["kind"] != "majority"]
            if not members or not isinstance(members, list):
                raise ValueError(f"'{name}' has no models to combine. List others beside it, such as tfidf")
            if unknown := [str(member) for member in members if member not in trained]:
                raise ValueError(f"'{name}' cannot combine '{unknown[0]}'. {suggest(unknown[0], trained)}")
            model["members"] = sorted(set(members))
    return models
