"""The manual's prose against the product."""

import re
import subprocess
import sys

import pytest
from docs.pages import MANUAL, PAGES

from outdomain.config import load_config
from outdomain.home import bundle

CODE = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", MANUAL))))
PROSE = re.sub(r"^# \S+\.py$", "", MANUAL, flags=re.MULTILINE)  # without the files that a reader is to write
STUDIES = sorted((bundle() / "resources" / "studies").glob("*.yaml"))


def test_the_page_of_keys_is_current():
    listed = subprocess.check_output([sys.executable, bundle() / "docs" / "list_keys.py"], encoding="utf-8")
    assert "| `also_test_on` |" in listed
    assert listed == PAGES[bundle() / "docs" / "reference" / "keys.md"], "run `make keys`"


def test_every_study_is_documented():
    assert {study.stem for study in STUDIES} - CODE == set()


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            path = page.parent / target if target else page
            assert path.exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)$", path.read_text(encoding="utf-8"), re.MULTILINE)
                assert anchor in {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}


def test_named_scripts_and_make_targets_exist():
    scripts = set(re.findall(r"\b(?:benchmarks|tests|workflow)/[\w/]+\.py", PROSE))
    assert {script for script in scripts if not (bundle() / script).exists()} == set()
    targets = set(re.findall(r"^([\w-]+):", (bundle() / "Makefile").read_text(), re.MULTILINE))
    assert {"run", "test"} <= set(re.findall(r"(?:`|^)make ([\w-]+)", MANUAL, re.MULTILINE)) <= targets


@pytest.mark.parametrize("study", [s for s in STUDIES if "darknet" in s.stem], ids=lambda path: path.stem)
def test_darknet_studies_have_the_three_corpora(study):
    assert {name.partition("_")[0] for name in load_config(study).tasks} == {"ebay", "drugs", "forums"}
