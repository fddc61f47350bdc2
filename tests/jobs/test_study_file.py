from pathlib import Path

import pytest

from syntaxlens.errors import SyntaxlensError
from syntaxlens.jobs.ablate.result import Masking
from syntaxlens.jobs.finetune.result import Training
from syntaxlens.jobs.study.file import find_study, read_study
from syntaxlens.reading.settings import make_settings

FIXTURE = Path(__file__).parents[1] / "fixtures/v1/study.toml"
START = 'version = 1\nmodels = ["m"]\n'


def settings_of(kind, method=None, **options):
    return make_settings(kind, method, options)


def test_version_1_opens_whole():
    study = read_study(FIXTURE)
    assert (study.title, study.seeds, len(study.models)) == ("Every key", (1, 2), 2)
    assert (study.ranking.scan, study.ranking.without_bias) == ("phrases", True)

    edges, phrases = study.scans.values()
    assert (edges.treebank, phrases.treebank) == (("one.conllu", "two.conllu"), ())
    assert edges.reading == {
        "encoding": "latin-1",
        "skip_bad": True,
        "conventions": {"lemmas": "no"},
    }
    assert edges.options == {
        "method": "argmax",
        "view": "rollout",
        "reverse": True,
        "subtypes": True,
        "layers": "0-1",
        "heads": "0.1,1.0",
        "prefix": "Parse:",
        "special_tokens": False,
        "punctuation": "keep",
    }
    assert settings_of("dependency", **edges.options).layers == (0, 1)
    settings = settings_of("constituency", **phrases.options)
    assert (settings.options, settings.pooling) == ({"bias": 1, "measure": "hellinger"}, "mean")
    assert (settings.protocol, settings.limit) == ("strict", 30)

    mnli, stars = study.tasks.values()
    assert (mnli.task.name, mnli.data) == ("mnli", "glue")
    assert mnli.training == Training(2, 1e-4, 8, 64, limit=100, dev_limit=50)
    assert mnli.tuned == {"FacebookAI/roberta-base": "my-roberta-mnli"}
    labels = ("contradiction", "neutral", "entailment")
    assert mnli.masking == Masking((1,), random=2, limit=40, max_length=32, labels=labels)
    assert (stars.task.text, stars.task.label) == (("title", "review"), "stars")
    assert (stars.task.target, stars.data, stars.encoding) == ("number", "reviews.csv", "cp1252")
    assert (stars.training.epochs, stars.training.batch_size, stars.masking) == (0.5, 8, None)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_the_same_study(tmp_path, encoding):
    path = tmp_path / "STUDY.TOML"
    path.write_text(FIXTURE.read_text(), encoding, newline="\r\n")
    assert read_study(path).tasks == read_study(FIXTURE).tasks


def test_the_shipped_studies_are_found_by_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "small").mkdir()  # as after `study small --out small`
    luo, marecek, small = map(find_study, ("luo-2021", "marecek-rosa-2018", "small"))
    masked = {name: bool(entry.masking) for name, entry in read_study(luo).tasks.items()}
    assert masked == {"qqp": True, "stsb": False, "qnli": False, "mnli": True}
    assert read_study(marecek).scans["edges"].options["method"] == "coattention"
    assert read_study(small).seeds == (0, 1)
    with pytest.raises(SyntaxlensError, match="one of luo-2021, marecek-rosa-2018, small"):
        find_study("luo")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs `version = 1`"),
        ("version = 2\n", "line 1: .* version 2, newer than 1"),
        ("version = 1\nmodels = [“m”]", r"not TOML .*line 2"),
        ("version = 1\n", "models must list one or more"),
        ('version = 1\nmodel = "m"', "line 2: unknown key 'model'; .* 'models'"),
        (START + "[finetune]\nlearning-rate = 1", "line 4: .* in .finetune.; .* 'learning_rate'"),
        (START + "[finetune]\nseeds = [1]", "move it above the first"),
        (START + "[task.qqp]", "line 3: unknown key 'task'; .* 'tasks'"),
        (START + "tasks = ['qqp']", r"each headed \[tasks.NAME\]"),
        (START + "seeds = [1, 1]", "each once"),
        (START + "[finetune]\nlimit = true", "line 4: limit must be a whole number"),
        (START + "[tasks.qqp]\nepochs = nan", r"in \[tasks.qqp\]: epochs is nan"),
        (START + "[tasks.qqp]\ntuned = {x = 'y'}", "no model 'x'; it has m"),
        (START + "[tasks.qqp]\n[ablate]\ntasks = ['mnli']", "line 5: .*no task 'mnli'"),
        (START + "[scans.'../up']", "will name a folder"),
    ],
)
def test_faults_are_named(tmp_path, text, message):
    (tmp_path / "study.toml").write_text(text)
    with pytest.raises(SyntaxlensError, match=message):
        read_study(tmp_path / "study.toml")
