import subprocess
import sys

import pytest


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def command():
    """Runs the `evosign` command, and gives what it printed."""

    def run(line, status=0):
        ran = subprocess.run(
            [sys.executable, "-m", "evosign", *line.split()],
            capture_output=True,
            text=True,
            check=False,
        )
        assert ran.returncode == status, ran.stderr
        return ran.stdout

    return run
