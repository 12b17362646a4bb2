import sys
from types import SimpleNamespace

import pytest

from outdomain.cli import main


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working folder with an awkward name."""
    (folder := tmp_path / "café [1] #2").mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def outdomain(here, monkeypatch, capsys):
    """Call the command in this process. `error` is the message that it ended with, if it failed."""

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["outdomain", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(out=out, err=err, error=ending.value.code or None)

    return call
