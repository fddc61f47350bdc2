import json
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from syntaxlens.cli.app import run

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real corpora (`data`) and independent figures (`reference`)."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("no ../shared folder")
    return folder


@pytest.fixture(scope="session")
def tiny_name():
    return "google/bert_uncased_L-2_H-128_A-2"


@pytest.fixture(scope="session")
def tiny(tiny_name):
    """A real BERT of 2 layers and 2 heads."""
    import syntaxlens as sl

    return sl.load_model(tiny_name, device="cpu")


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def error(self):
        """The one line of a refusal."""
        assert self.status == 2, self.out + self.err
        lines = [line for line in self.err.splitlines() if not line.startswith("warning: ")]
        assert len(lines) == 1, self.err
        return lines[0]


@pytest.fixture
def cli(capsys):
    """Run a command line in this process: cli("inspect", path, "--json").json"""

    def call(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return call
