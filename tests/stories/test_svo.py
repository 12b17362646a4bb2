import pytest

from outdomain.features.pipelines import load_pipeline
from outdomain.features.settings import PIPELINE
from outdomain.stories.svo import triples


def found(text, **options):
    return ["|".join(triple) for triple in triples(load_pipeline(PIPELINE)(text), **options)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The girl picked up the lamp.", ["girl|picked up|lamp"]),
        ("She picked the lamp up.", ["She|picked up|lamp"]),
        ("The hen and the duck ate corn.", ["hen|ate|corn", "duck|ate|corn"]),
        ("The hen ate corn and beans.", ["hen|ate|corn", "hen|ate|beans"]),
        ("The boy who fed the goat did not lock the gate.", ["boy|fed|goat", "boy|did not lock|gate"]),
        ("The baker sold bread and slept.", ["baker|sold|bread"]),
        ("She didn't lock the gate or feed the goat.", ["She|didn't lock|gate", "She|didn't feed|goat"]),
        ("She did not lock the gate but fed the goat.", ["She|did not lock|gate", "She|fed|goat"]),
        ("The gate was locked by the boy.", ["gate|was locked by|boy"]),
        ("He ate the cake that she baked.", ["He|ate|cake", "she|baked|cake"]),
        ("He ate the cake she baked.", ["He|ate|cake", "she|baked|cake"]),
        ("The girl wanted to open the door.", ["girl|wanted to open|door"]),
        ("He tried to sleep.", ["He|tried|to sleep"]),
        ("He'll pop the ball.", ["He|'ll pop|ball"]),
        (
            "She drove an ice-cream van because her father owned it.",
            ["She|drove|ice-cream van", "father|owned|it"],
        ),
    ],
)
def test_clauses(text, expected):
    assert found(text) == expected


def test_copulas_and_prepositions_are_settings():
    text = "The miller was a thief. The fox jumped over the gate."
    assert found(text) == []
    assert found(text, copulas=True) == ["miller|was|thief"]
    assert found(text, prepositions=True) == ["fox|jumped over|gate"]
