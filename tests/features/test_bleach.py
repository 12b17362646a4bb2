import pytest

from outdomain.features.bleach import abstractions
from outdomain.features.rows import Rows
from outdomain.features.settings import Bleached


@pytest.mark.parametrize(
    ("token", "expected"),
    [
        ("Case!?", ("06", "W!?", "WPP", "ullxx", "cvcvoo")),
        ("US$65", ("05", "W$W", "W", "uuxdd", "vcooo")),
        ("1x", ("02", "W", "W", "dl", "oc")),
        ("$65", ("03", "$W", "PW", "xdd", "ooo")),
        ("«Élève»", ("07", "«W»", "PWP", "xullx", "ovcvcvo")),
        ("...", ("03", "...", "PPP", "xx", "ooo")),
    ],
)
def test_abstractions(token, expected):
    assert abstractions(token) == expected


def test_views_do_not_share_terms():
    (text,) = Rows.of(["Pcs"]).column(Bleached(), "bleached")
    assert text == "length:03 marks:W edges:W shape:ull vowels:ccc"
