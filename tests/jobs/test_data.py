"""`syntaxlens data`, against a server on loopback. conftest.py keeps tests from the real one."""

import hashlib
import os
import re
import shlex
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from syntaxlens.corpora import catalogue
from syntaxlens.corpora.catalogue import CORPORA, RemoteFile, remote_files
from syntaxlens.jobs.data.work import MIRROR, address_of

TREE = "(S (NP (DT The) (NN {})) (VP (VBD sat)) (. .))\n"
CONTENT = {
    "masc/dev/a.mrg": TREE.format("cat").encode(),
    "masc/test/b.mrg": TREE.format("dog").encode(),
    "masc/test/c.mrg": TREE.format("owl").encode(),
    "craft/test/d.tree": TREE.format("cell").encode(),
}
COMMIT = "0123456789" * 4


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        file = self.path.removeprefix(f"/owner/trees/{COMMIT}/source/")
        self.server.asked.append(file)
        content, fault = CONTENT[file], self.server.faults.get(file)
        if callable(fault):
            fault()
        if fault == "gone":
            self.send_error(404)
            return
        self.send_response(200)
        if fault != "cut, of no stated length":
            self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if fault == "changed":
            content = content.swapcase()
        self.wfile.write(content[:9] if str(fault).startswith("cut") else content)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    files = tuple(
        RemoteFile(file, "owner/trees", COMMIT, f"source/{file}", len(content), sha256(content))
        for file, content in CONTENT.items()
    )
    monkeypatch.setattr(catalogue, "remote_files", lambda: files)
    monkeypatch.chdir(tmp_path)
    with HTTPServer(("127.0.0.1", 0), Handler) as served:
        served.asked, served.faults = [], {}
        monkeypatch.setenv(MIRROR, f"http://127.0.0.1:{served.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        thread = threading.Thread(target=served.serve_forever, args=(0.01,))
        thread.start()
        yield served
        served.shutdown()
        thread.join()


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def files_in(folder):
    found = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


def test_the_list_gives_credit_and_licence_within_100_columns(cli):
    lines = cli("data").out.splitlines()
    assert max(map(len, lines)) <= 100
    text, listed = " ".join(" ".join(lines).split()), cli("data", "--json").json["corpora"]
    assert len(listed) == 13
    for corpus in listed:
        assert f"{corpus['name']} {corpus['contents']}" in text
        assert f"Credit: {corpus['credit']} Licence: {corpus['licence']}" in text
    assert "CC BY 3.0 US, as secondary sources state it" in text


def test_a_download_says_what_came_and_gives_a_command_that_runs(server, cli):
    outcome = cli("data", "masc", "CRAFT", "masc")
    assert outcome.out.startswith("Downloaded 4 files: masc and craft are in data,")
    assert not outcome.err and files_in("data") == CONTENT
    assert "Verspoor" in outcome.out and "Licence: CC BY 3.0 US" in outcome.out
    example = re.search("Try: +syntaxlens (.*)", outcome.out)[1]
    assert cli(*shlex.split(example), "--json").json["sentences"] == 2
    Path("plain").touch()  # pooch's own files are for their owner alone
    assert Path("data/masc/dev/a.mrg").stat().st_mode == Path("plain").stat().st_mode


def test_a_second_run_fetches_nothing(server, cli):
    (first,) = cli("data", "masc", "--out", "my data", "--json").json["corpora"]
    assert (first["downloaded"], first["files"], first["commit"]) == (3, 3, COMMIT)
    assert first["example"] == "syntaxlens inspect 'my data/masc/test'"
    assert cli("data", "masc", "--out", "my data").out.startswith("Nothing to download")
    assert len(server.asked) == 3


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("changed", "wrong hash"),
        ("cut", "broke off"),
        ("cut, of no stated length", "wrong hash"),
        ("gone", "answered 404"),
    ],
)
def test_after_a_bad_transfer_no_part_of_the_corpus_can_be_read(server, cli, fault, cause):
    server.faults["masc/test/b.mrg"] = fault
    error = cli("data", "masc").error
    assert "b.mrg" in error and cause in error and "masc still lacks 2 files" in error
    assert cli("inspect", "data/masc/dev").error.endswith("download it with: syntaxlens data masc")
    assert "no file to read" in cli("inspect", "data").error
    server.faults.clear()
    assert cli("data", "masc", "craft").out.startswith("Downloaded 4 files")
    assert server.asked.count("masc/dev/a.mrg") == 1
    assert files_in("data") == CONTENT and not list(Path("data").rglob(".*"))


@pytest.mark.parametrize("made", ["before", "between"])
def test_a_corpus_joins_what_its_folder_holds_only_when_whole(server, cli, made):
    def make_folder():
        Path("data/masc/test").mkdir(parents=True)
        Path("data/masc/README").write_text("mine")

    if made == "before":
        make_folder()
    server.faults["masc/test/c.mrg"] = "gone"
    assert "lacks 1 file" in cli("data", "masc").error
    if made == "between":
        make_folder()
    assert "no file to read" in cli("inspect", "data/masc").error
    server.faults.clear()
    assert not cli("data", "masc", "craft").err
    assert files_in("data") == CONTENT | {"masc/README": b"mine"}
    assert len(server.asked) == 5 and not list(Path("data").rglob(".*"))


def test_ctrl_c_while_files_are_put_in_place_takes_them_back(server, cli, monkeypatch):
    Path("data/masc/test").mkdir(parents=True)
    rename = Path.rename

    def interrupted(path, target):
        if target == Path("data/masc/test/c.mrg"):
            raise KeyboardInterrupt
        return rename(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", interrupted)
        assert cli("data", "masc").status == 130
    assert "no file to read" in cli("inspect", "data/masc").error
    assert cli("data", "masc", "craft").status == 0
    assert files_in("data") == CONTENT and len(server.asked) == 4


def test_a_file_that_would_change_the_figures_is_named(server, cli):
    cli("data", "masc")
    Path("data/masc/test/mine.mrg").write_text(TREE.format("elk"))
    assert "1 file beside those of masc (first: data/masc/test/mine.mrg)" in cli("data", "masc").err


def test_the_right_file_that_comes_during_the_transfer_leaves_no_copy(server, cli):
    own = Path("data/masc/dev/a.mrg").absolute()
    own.parent.mkdir(parents=True)
    server.faults["masc/test/c.mrg"] = lambda: own.write_bytes(CONTENT["masc/dev/a.mrg"])
    assert cli("data", "masc", "craft").status == 0
    assert files_in("data") == CONTENT and not list(Path("data").rglob(".*"))


@pytest.mark.parametrize("kind", ["file", "folder", "broken link"])
def test_what_is_in_a_files_place_stays(server, cli, kind):
    own = Path("data/masc/test/c.mrg")
    own.parent.mkdir(parents=True)
    make = {"file": own.touch, "folder": own.mkdir, "broken link": lambda: own.symlink_to("gone")}
    make[kind]()
    before = own.lstat()
    assert "c.mrg: this is not the file" in cli("data", "masc").error
    assert own.lstat()[:7] == before[:7] and not server.asked


def test_a_file_that_comes_during_the_transfer_stays(server, cli):
    own = Path("data/craft/test/d.tree").absolute()
    own.parent.mkdir(parents=True)
    server.faults["craft/test/d.tree"] = lambda: own.write_text("mine")
    assert "left as it is" in cli("data", "craft").error
    assert own.read_text() == "mine"


@pytest.mark.parametrize("file", ["data", "data/craft", "data/craft/test"])
def test_a_file_is_no_folder_to_download_into(server, cli, file):
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    Path(file).write_text("mine")
    assert f"{file}: this is not a folder" in cli("data", "craft").error
    assert Path(file).read_text() == "mine" and not server.asked


def test_an_unknown_name_gets_the_list_before_any_download(server, cli):
    error = cli("data", "masc", "blimb").error
    assert "did you mean blimp?" in error and not server.asked
    assert all(corpus.name in error for corpus in CORPORA)


def test_no_test_can_download_without_a_server_of_its_own(cli, tmp_path):
    assert os.environ[MIRROR].startswith("nowhere://")
    error = cli("data", "craft", "--out", tmp_path).error
    assert f"the mirror in {MIRROR} failed (that is no web address" in error
    assert not list(tmp_path.iterdir())


def test_an_address_holds_the_pinned_commit(monkeypatch):
    monkeypatch.delenv(MIRROR)  # nothing is requested here
    address = address_of(RemoteFile("a", "owner/trees", COMMIT, "x y/a.mrg", 1, ""))
    assert address == f"https://raw.githubusercontent.com/owner/trees/{COMMIT}/x%20y/a.mrg"


@pytest.mark.parametrize(
    ("command", "ending"),
    [
        ("inspect data/masc/test", "with: syntaxlens data masc"),
        ("inspect 'a b/ud/UD_Czech-PUD/cs_pud-ud-test.conllu'", "data czech-pud --out 'a b'"),
        ("judge no-model data/pairs/blimp", "with: syntaxlens data blimp"),
        ("parse no-model data/craft/dev", "with: syntaxlens data craft"),
        ("inspect data/masc/spoken", "; check the path"),
        ("inspect data/ud", "; check the path"),
    ],
)
def test_a_missing_corpus_names_its_download(cli, tmp_path, monkeypatch, command, ending):
    monkeypatch.chdir(tmp_path)
    assert cli(*shlex.split(command)).error.endswith(ending)


def test_every_file_is_pinned_and_in_one_corpus():
    listed = [item.file for corpus in CORPORA for item in corpus.files]
    assert sorted(listed) == sorted({item.file for item in remote_files()})
    for corpus in CORPORA:
        assert len({(item.repository, item.commit) for item in corpus.files}) == 1
        assert any(
            item.file.startswith(f"{corpus.folder}/{corpus.example_part}") for item in corpus.files
        )
    for item in remote_files():
        assert re.fullmatch("[0-9a-f]{40} [0-9a-f]{64}", f"{item.commit} {item.sha256}")


def test_the_hashes_are_those_of_the_whole_files(shared):
    cut = re.compile("blimp|German-GSD|Czech-CAC|Turkish-BOUN|zh_gsd-ud-test")
    whole = [item for item in remote_files() if not cut.search(item.file)]
    assert len(whole) == 56
    for item in whole:
        content = (shared / "data" / item.file).read_bytes()
        assert (len(content), sha256(content)) == (item.size, item.sha256), item.file
