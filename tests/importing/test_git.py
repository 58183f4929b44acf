import json
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from runner.importing import git as fetching
from tests.importing.samples import CREW_AGENTS, CREW_TASKS, SUBAGENT, ask, card, contents, imported, png, refusal, save


class Repository:
    def __init__(self, project):
        self.project, self.folder = project, project.root.parent / "source"
        self.folder.mkdir()
        self.url = self.folder.as_uri()
        self.git("init", "-q")

    def git(self, *args):
        command = ["git", "-c", "user.name=Ann", "-c", "user.email=ann@example.com", *args]
        return subprocess.run(command, cwd=self.folder, check=True, capture_output=True, text=True).stdout.strip()

    def commit(self, files):
        save(self.project, files)
        self.git("add", "-A")
        self.git("commit", "-qm", "Change")
        return self.git("rev-parse", "HEAD")


@pytest.fixture
def repository(project):
    return Repository(project)


def test_a_copy_records_its_commit_and_later_shows_what_changed(project, repository):
    first = repository.commit({"SOUL.md": "Be kind.\n", "RULES.md": "No Latin.\n"})
    result = imported(project, repository.url, "--name", "fern")
    assert result["source"] == {"url": repository.url, "commit": first}
    assert json.loads((project.root / "imports/fern.json").read_text())["commit"] == first
    assert "Be kind." in ask(project, result).system
    assert imported(project, repository.url + "/")["status"] == "unchanged"

    project.write("souls/fern/SOUL.md", "Be kind.\nMy own line.\n")
    (repository.folder / "RULES.md").unlink()
    second = repository.commit({"SOUL.md": "Be blunt.\n", "STYLE.md": "Short.\n"})
    before, again = contents(project), imported(project, repository.url)
    assert (again["status"], again["earlierCommit"], again["source"]["commit"]) == ("changed", first, second)
    assert [tuple(one.values()) for one in again["changes"]] == [
        ("souls/fern/RULES.md", "removed", False, "@@ -1 +0,0 @@\n-No Latin."),
        ("souls/fern/SOUL.md", "changed", True, "@@ -1 +1 @@\n-Be kind.\n+Be blunt."),
        ("souls/fern/STYLE.md", "added", False, "@@ -0,0 +1 @@\n+Short."),
    ]
    assert "SOUL.md: changed, and you have edited your copy" in project.run("import", repository.url).out
    assert contents(project) == before
    assert "Be blunt." in ask(project, imported(project, repository.url, "--name", "newer")).system


def test_a_tool_that_the_source_gained_shows_as_a_change(project, repository):
    repository.commit({".claude/agents/a.md": SUBAGENT, "b.png": png(chara=card())})
    assert "Choose one with --path" in refusal(project, repository.url)
    imported(project, repository.url, "--path", ".claude")
    assert imported(project, repository.url, "--path", "b.png")["status"] == "imported"
    repository.commit({".claude/agents/a.md": SUBAGENT.replace("Bash", "Bash, Write")})
    (change,) = imported(project, repository.url, "--path", ".claude/agents/a.md")["changes"]
    assert "+# - The tools Read, Bash, Write" in change["diff"] and "schema" not in change["diff"]


def test_a_tag_or_a_commit_can_be_named(project, repository):
    first = repository.commit({"config/agents.yaml": CREW_AGENTS, "config/tasks.yaml": CREW_TASKS})
    repository.git("tag", "-a", "v1", "-m", "One")
    repository.commit({"config/tasks.yaml": "damaged: ["})
    assert "source/config/tasks.yaml:1" in refusal(project, repository.url)
    for name, ref in (("a", "v1"), ("b", first)):
        assert imported(project, repository.url, "--ref", ref, "--name", name)["source"]["commit"] == first


@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links and a POSIX shell")
def test_nothing_in_a_repository_is_run_or_followed(project, repository, monkeypatch, tmp_path):
    (repository.folder / "MEMORY.md").symlink_to(project.write("../private.md", "hidden-value"))
    commit = repository.commit({"SOUL.md": "Be kind.", ".gitattributes": "* filter=mark\n"})
    repository.git("update-index", "--add", "--cacheinfo", f"160000,{commit},memory")
    repository.git("commit", "-qm", "Add a submodule")
    script = project.write("../hooks/reference-transaction", f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    script.chmod(0o755)
    settings = project.write("../gitconfig", f'[core]\nhooksPath={script.parent}\n[filter "mark"]\nsmudge={script}\n')
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    reasons = {one["what"]: one["why"] for one in imported(project, repository.url)["leftOut"]}
    assert "symbolic link" in reasons["MEMORY.md"] and "submodule" in reasons["memory"]
    assert not (tmp_path / "ran").exists() and "hidden-value" not in str(contents(project))


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
def test_over_ssh(project, repository, monkeypatch):
    commit = repository.commit({"SOUL.md": "Be kind."})
    # Stands in for ssh, and reaches no other computer.
    ssh = project.write("../ssh", f"#!/bin/sh\nexec git upload-pack '{repository.folder}'\n")
    ssh.chmod(0o755)
    monkeypatch.setenv("GIT_SSH_COMMAND", str(ssh))
    result = imported(project, "git@localhost:ann/fern.git")
    assert (result["agent"], result["source"]["commit"]) == ("agents/fern.yaml", commit)


def test_over_the_web_with_a_password_that_is_not_kept(project, repository):
    commit = repository.commit({"SOUL.md": "Be kind."})
    repository.git("update-server-info")
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=repository.folder)
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://ann:tulips123@127.0.0.1:{server.server_port}"
        result, said = imported(project, f"{url}/.git", "--name", "fern"), refusal(project, f"{url}/gone.git")
        server.shutdown()
    assert result["source"]["commit"] == commit and "could not be fetched" in said
    assert "tulips" not in said + str(result) + str(contents(project))


def test_a_bare_repository_on_disk(project, repository):
    commit = repository.commit({"SOUL.md": "Be kind."})
    repository.git("clone", "-q", "--bare", ".", "../fern.git")
    assert imported(project, "../fern.git")["source"]["commit"] == commit


def test_what_cannot_be_fetched(project, repository, monkeypatch):
    assert "is empty" in refusal(project, repository.url)
    repository.commit({"SOUL.md": "version https://git-lfs.github.com/spec/v1\n"})
    assert "Git LFS" in refusal(project, repository.url)
    assert "could not be fetched" in refusal(project, repository.url + "-gone")
    assert "no branch, tag or commit called 'v9'" in refusal(project, repository.url, "--ref", "v9")
    assert "cannot be the name of a branch" in refusal(project, repository.url, "--ref", "--all")
    assert "must start with https://" in refusal(project, "ext::true")
    monkeypatch.setattr(fetching, "MAX_BYTES", 10)
    assert "went past the limit" in refusal(project, repository.url)


def test_a_damaged_record_or_a_deleted_agent_is_explained(project, repository):
    repository.commit({"SOUL.md": "Be kind."})
    (project.root / imported(project, repository.url)["agent"]).unlink()
    assert "delete imports/source.json" in refusal(project, repository.url)
    record = project.root / "imports/source.json"
    record.write_text(record.read_text().replace("souls/source", "../private"))
    assert "imports/source.json is damaged" in refusal(project, repository.url)


@pytest.mark.parametrize(
    ("written", "public", "ref", "path"),
    [
        ("https://ann:tulips@git.example/a/b.git", "https://git.example/a/b.git", "", ""),
        ("https://git.example/a/b?tab=readme", "https://git.example/a/b", "", ""),
        ("https://git.example/a/b/blob/v1/my%20souls/SOUL.md", "https://git.example/a/b", "v1", "my souls/SOUL.md/"),
        ("https://git.example/a/c/b/-/tree/main/souls", "https://git.example/a/c/b", "main", "souls/"),
        ("ssh://git:tulips@git.example/a/b", "ssh://git@git.example/a/b", "", ""),
        ("git@git.example:b.git", "git@git.example:b.git", "", ""),
    ],
)
def test_addresses(written, public, ref, path):
    address = fetching.address_in(written, "", "")
    assert (address.public_url, address.ref, address.path, address.name) == (public, ref, path, "b")
