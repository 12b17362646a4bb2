"""Labels are text in every file, but a Python program may know them as integers or booleans."""

from collections.abc import Iterable
from typing import Any, Literal

from outdomain.errors import OutdomainError, suggest

LabelType = Literal["text", "integer", "boolean"]

_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}
_CONVERSIONS: dict[str, Any] = {
    "text": str,
    "integer": lambda name: int(name.removesuffix(".0")),
    "boolean": lambda name: _BOOLEANS[name.lower()],
}


def typed(classes: Iterable[str], label_type: str) -> list[Any]:
    """The value that each class stands for."""
    if label_type not in _CONVERSIONS:
        raise OutdomainError(
            f"There is no `label_type` '{label_type}'. {suggest(str(label_type), _CONVERSIONS)}"
        )
    names: dict[Any, str] = {}
    for name in classes:
        try:
            value = _CONVERSIONS[label_type](name)
        except (KeyError, ValueError):
            raise OutdomainError(f"The label '{name}' is no {label_type}. Leave `label_type` out.") from None
        if names.setdefault(value, name) != name:
            raise OutdomainError(
                f"The labels '{names[value]}' and '{name}' are the same {label_type}. Leave `label_type` out."
            )
    return list(names)
