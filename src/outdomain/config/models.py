"""From the `models:` section, as users write it, to the settings of each learner."""

from typing import Any

from outdomain.classifiers.kind import Kind
from outdomain.classifiers.presets import PRESETS
from outdomain.classifiers.settings import KINDS
from outdomain.config.syntax import patched
from outdomain.errors import suggest

_REGIMES = ("frozen", "fine_tuned", "adapted")
# A model with a name of its own is known by the key that it cannot do without.
_BY_KEY = {"checkpoint": "transformer", "learner": "own", "predictions": "external", "members": "ensemble"}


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
    kind = given.get("kind") or next((kind for key, kind in _BY_KEY.items() if key in given), None)
    if preset != name or not kind:
        own = " A model with a name of its own needs `preset`, `checkpoint` or `learner`." if given else ""
        raise ValueError(f"unknown model '{preset}'. {suggest(preset, PRESETS)}{own}")
    return {**given, "kind": kind}


def _with_regime(name: str, model: dict[str, Any]) -> dict[str, Any]:
    """A checkpoint's `regime` chooses between two kinds of learner."""
    if not {"checkpoint", "regime"} <= set(model):
        return model
    model = dict(model)
    if (regime := str(model.pop("regime")).replace("-", "_")) not in _REGIMES:
        raise ValueError(f"'{name}' has the unknown regime '{regime}'. {suggest(regime, _REGIMES)}")
    return model | ({"kind": "frozen"} if regime == "frozen" else {"kind": "transformer", "regime": regime})


def expand_models(section: Any, spacy: str, vectors: str, precision: str) -> dict[str, dict[str, Any]]:
    """Each model's settings, still to be validated, with its preset and the config's resources filled in."""
    models = {}
    for name, given in _by_name(section).items():
        if not isinstance(given, dict | None):
            raise ValueError(f"the settings of '{name}' must be a mapping, such as {{preset: tfidf}}")
        model = _with_regime(name, _with_preset(name, given or {}))
        kind = KINDS.get(str(model["kind"]), Kind)
        inherited = {"precision": precision} if "precision" in kind.model_fields else {}
        models[name] = kind.with_defaults(inherited | model, spacy, vectors)
    return models
