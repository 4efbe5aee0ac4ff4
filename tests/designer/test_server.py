"""The guards, the files and the drafts, without a browser."""

import http.client
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from support import models
from support.models import outputs_of
from support.serving import eventually

import headrace.model as hm

pytestmark = pytest.mark.designer
RENAME = {"do": "rename_node", "node": 1, "name": "mine"}
X = models.random(1, 3, 16, 16)


def names(server):
    return [x["name"] for x in server.ask("graph", scope="")["outline"]["nodes"]]


def save(server, path=None, seen=""):
    return server.ask("save", revision=server.ask("status")["revision"], path=path, seen=seen)


def drafts(folder):
    return list((folder / ".state/headrace/drafts").iterdir())


def test_only_its_own_page_is_answered(serve):
    server = serve("net.onnx")
    port = server.origin.rpartition(":")[2]

    assert server.origin == f"http://127.0.0.1:{port}"
    for path, body in (
        ("/", None),
        ("/_/ask/status", {}),
        ("/_/job/weights", {}),
        ("/_/upload", b"a"),
    ):
        assert server.request(path, body)[0] == 200
        for wrong in ("", f"Bearer {server.token[:-1]}", "Bearer é"):
            assert server.request(path, body, Authorization=wrong)[0] == 401
        for host in ("example.org", f"localhost.example.org:{port}", "127.0.0.1@example.org"):
            assert server.request(path, body, Host=host)[0] == 403
        for origin in ("http://example.org", "null", "http://127.0.0.1:1"):
            assert server.request(path, body, Origin=origin)[0] == 403
    assert server.request(f"/?token={server.token}", Authorization="")[0] == 200
    tunnel = {"Host": "localhost:9999", "Origin": "http://localhost:9999"}
    assert server.request("/_/ask/status", {}, **tunnel)[0] == 200


def test_it_reaches_only_its_folder(serve, folder):
    outside = models.save(models.convnet(), folder.parent / "secret.onnx")
    (folder / "link.onnx").symlink_to(outside)
    (folder / "up").symlink_to(folder.parent)
    shutil.copy(outside, folder / ".hidden.onnx")
    before = Path(outside).read_bytes()
    server = serve("net.onnx")
    server.edit(RENAME)

    listed = server.ask("files", path="", suffixes=[".onnx"])["entries"]
    assert [x["name"] for x in listed] == ["nested.onnx", "net.onnx"]
    for path in ("../secret.onnx", str(outside), "link.onnx", "up/secret.onnx", ".hidden.onnx"):
        file = {"path": path}
        replies = [
            server.ask("open", file=file),
            server.ask("load_profile", file=file),
            save(server, path),
            server.edit({"do": "import_template", "file": file}),
            server.job("compare", other=file, tolerance=0),
            server.job("inspect", settings={"source": "files", "files": [file]}),
        ]
        assert all("outside the folder" in x["error"] for x in replies), replies
    assert "outside the folder" in server.ask("files", path="..", suffixes=[""])["error"]
    assert "must end in .onnx" in save(server, "run.py")["error"]
    assert Path(outside).read_bytes() == before


def test_it_runs_only_what_was_declared(serve, folder):
    (folder / "evil.py").write_text("open('ran', 'w')")
    (folder / "json.py").write_text("open('ran', 'w')")
    (folder / "tools.toml").write_text('version = 1\n[tools.evil]\ncommand = ["touch", "ran"]')
    server = serve("net.onnx")
    torch = {"inputs": "float32[1]", "arguments": "", "weights": None, "path": "a.onnx", "seen": ""}
    tool = {"name": "evil", "settings": str(folder / "tools.toml")}

    for reply, reason in (
        (server.job("from_torch", module="evil.py:x", **torch), "was not declared"),
        (server.job("change", verb="tool", options={"name": "evil"}, compare=False), "No tool"),
        (server.job("change", verb="tool", options=tool, compare=False), "no option 'settings'"),
        (
            server.job("pipeline", page=0, settings={"pipeline": "evil.py:x"}),
            "There is no pipeline",
        ),
        (server.job("_call", task="run"), "does not know"),
        (server.edit({"do": "save", "path": "ran"}), "no edit 'save'"),
    ):
        assert reason in reply["error"]
    assert not (folder / "ran").exists()


def test_bad_requests_and_files_leave_the_model_as_it_was(serve, folder):
    (folder / "cut.onnx").write_bytes((folder / "net.onnx").read_bytes()[:500])
    server = serve("net.onnx")
    stale = server.ask("status")["revision"]
    server.edit(RENAME)

    assert (
        "cut.onnx' is not an ONNX model" in server.ask("open", file={"path": "cut.onnx"})["error"]
    )
    assert server.request("/_/ask/status", b"[")[0] == 400
    assert "error" in server.edit(
        RENAME | {"name": "half"}, {"do": "connect", "node": 99, "index": 0, "value": "x"}
    )
    assert server.ask("move", revision=stale, scope="", by=-1)["conflict"] == "revision"
    connection = http.client.HTTPConnection(server.origin.removeprefix("http://"))
    connection.request(
        "POST",
        "/_/upload",
        headers={"Authorization": f"Bearer {server.token}", "Content-Length": str(3 << 30)},
    )
    assert connection.getresponse().status == 413
    connection.close()
    assert names(server)[1] == "mine"


def test_consent_is_for_one_version_of_a_file(serve, folder):
    server = serve("net.onnx")
    seen = save(server, "nested.onnx")["seen"]
    (folder / "nested.onnx").write_bytes(b"newer")

    again = save(server, "nested.onnx", seen)
    assert (folder / "nested.onnx").read_bytes() == b"newer"
    assert save(server, "nested.onnx", again["seen"])["path"] == "nested.onnx"
    np.testing.assert_array_equal(
        outputs_of(folder / "nested.onnx", x=X), outputs_of(models.convnet(), x=X)
    )


def test_drafts_are_kept_until_they_are_saved_or_discarded(serve, folder):
    models.save_external(models.convnet(), folder / "net.onnx")
    server = serve("net.onnx")
    server.edit(RENAME)
    server.ask("open", file={"path": "nested.onnx"})
    assert server.ask("unsaved") == [{"name": "net.onnx", "path": "net.onnx"}]
    server.edit(RENAME)
    server.ask("revert")
    assert server.stop() == 0
    assert len(drafts(folder)) == 1

    first, second = serve("net.onnx"), serve("net.onnx")
    assert (names(first)[1], names(second)[1]) == ("mine", "relu1")
    save(first)
    assert save(second)["conflict"] == "file"
    first.stop(), second.stop()
    assert not drafts(folder)
    np.testing.assert_array_equal(
        outputs_of(folder / "net.onnx", x=X), outputs_of(models.convnet(), x=X)
    )


def test_work_on_models_with_no_file_is_listed_and_new_means_empty(serve, folder):
    server = serve()
    for name in ("a.onnx", "b.onnx"):
        upload = server.request(f"/_/upload?name={name}", (folder / "net.onnx").read_bytes())[1]
        server.ask("open", file=json.loads(upload))
        server.edit(RENAME | {"name": f"in {name}"})
    server.ask("open", file=None)

    assert names(server) == []
    listed = {x["name"]: x["draft"] for x in server.ask("unsaved")}
    assert listed.keys() == {"a.onnx", "b.onnx"}
    for name, draft in listed.items():
        server.ask("resume", draft=draft)
        assert f"in {name}" in names(server)
    upload = json.loads(server.request("/_/upload?name=bad.onnx", b"<html>")[1])
    assert server.ask("open", file=upload)["error"].startswith("'bad.onnx' is not an ONNX model")


def test_a_tool_is_undone_after_its_result_replaced_the_data_file(serve, folder):
    hm.load(folder / "net.onnx").save(folder / "net.onnx", overwrite=True, external_data=True)
    assert (folder / "net.onnx.data").exists()
    server = serve("net.onnx")
    assert "result" in server.job("change", verb="fp16", options={}, compare=False)
    save(server)

    assert "error" not in server.ask(
        "move", revision=server.ask("status")["revision"], scope="", by=-1
    )
    save(server)
    np.testing.assert_array_equal(
        outputs_of(folder / "net.onnx", x=X), outputs_of(models.convnet(), x=X)
    )


def test_a_profile_is_not_shown_on_the_next_model(serve):
    server = serve("net.onnx")
    server.job("profile", options={"runs": 2})
    assert len(server.ask("profiles", first=None, second=None)["shown"]) == 1

    server.ask("open", file={"path": "nested.onnx"})
    runs = server.ask("profiles", first=None, second=None)
    assert (runs["shown"], len(runs["titles"])) == ([], 1)


def test_a_draft_is_not_put_over_other_weights(serve, folder):
    models.save_external(models.convnet(), folder / "net.onnx")
    server = serve("net.onnx")
    server.edit(RENAME)
    server.stop()
    (data,) = {
        x.external_data[0].value
        for x in onnx.load(folder / "net.onnx", load_external_data=False).graph.initializer
        if x.external_data
    }
    (folder / data).write_bytes(bytes((folder / data).stat().st_size))

    server = serve("net.onnx")
    assert "has changed since" in server.ask("status")["notice"]
    assert names(server)[1] == "relu1"
    server.stop()
    assert len(drafts(folder)) == 1


def test_the_first_version_of_a_draft_opens(serve, folder):
    stored = Path(__file__).parents[1] / "stored/draft-v1"
    draft = shutil.copytree(stored, folder / ".state/headrace/drafts/old")
    data = json.loads((draft / "draft.json").read_text()) | {"folder": str(folder)}
    (draft / "draft.json").write_text(json.dumps(data))

    server = serve()
    assert server.ask("status")["redo"] == "Rename a node"
    save(server, "old.onnx")
    x = models.random(3, 2)
    np.testing.assert_allclose(
        outputs_of(folder / "old.onnx", x=x)[0],
        np.where(x > 0, x, x / 4) @ [[1, 2], [3, 4]],
        rtol=1e-6,
    )


def test_a_worker_that_dies_costs_one_job_and_none_outlives_the_server(serve, folder):
    (folder / "train.py").write_text(
        "import os\ndef die():\n    print(os.getpid(), file=open('pids', 'a'), flush=True)\n"
        "    os._exit(9) if len(open('pids').readlines()) == 1 else __import__('time').sleep(300)\n"
    )
    server = serve("net.onnx", "--pipeline", "train.py:die")
    assert "ended with status 9" in server.job("pipeline", page=0)["error"]
    assert len(server.job("weights")["result"]) == 6

    connection = http.client.HTTPConnection(server.origin.removeprefix("http://"))
    connection.request(
        "POST", "/_/job/pipeline", '{"page": 0}', {"Authorization": f"Bearer {server.token}"}
    )
    eventually(lambda: (folder / "pids").read_text().count("\n") == 2)
    status = Path(f"/proc/{(folder / 'pids').read_text().split()[1]}/cmdline")
    server.process.kill()
    eventually(lambda: not status.exists() or not status.read_bytes())
    connection.close()


def test_it_stops_cleanly_while_a_large_model_is_being_checked(serve, folder, capfd):
    nodes = " ".join(f"v{i + 1} = Neg(v{i})" for i in range(2000))
    models.save(
        models.parse(f"g (float[2] v0) => (float[2] v2000) {{ {nodes} }}"), folder / "a.onnx"
    )
    server = serve("a.onnx")
    connection = http.client.HTTPConnection(server.origin.removeprefix("http://"))
    connection.request("POST", "/_/ask/summary", "{}", {"Authorization": f"Bearer {server.token}"})
    assert "error" not in server.edit(RENAME)

    assert (server.stop(), capfd.readouterr().err) == (0, "")
    connection.close()
    assert serve("a.onnx").ask("summary")["info"]["nodes"] == 2000


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("lost.onnx", 2, "'lost.onnx' does not exist"),
        ("lost.py:train", 2, "'lost.py' does not exist"),
        ("net.onnx --arg a=1", 2, "without a pipeline"),
        ("net.onnx --report a.txt", 2, ".html"),
        ("net.onnx --report a.html --port 1", 2, "--port has no use"),
        (".", 1, "not a plain file"),
    ],
)
def test_a_wrong_call_is_explained(folder, arguments, status, message):
    command = sys.executable, "-m", "headrace", "design", *arguments.split()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60)

    assert (done.returncode, message in done.stderr) == (status, True), done.stderr
