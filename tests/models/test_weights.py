"""Downloads from a loopback mirror of the Hub, which serves files by name and lists nothing."""

import json
import threading
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from baton.errors import ModelError
from baton.models.weights import INDEX, find_weights

constants = pytest.importorskip("huggingface_hub.constants", reason="the extra 'local' is not installed")

MODEL = "acme/chat"
SMALL = {"config.json": "{}", "tokenizer.json": "[]", "chat_template.jinja": "{{ messages }}"}
WHOLE = SMALL | {"model.safetensors": "all"}
SHARDED = SMALL | {
    INDEX: json.dumps({"weight_map": {"a": "model-1.safetensors", "b": "model-2.safetensors"}}),
    "model-1.safetensors": "one",
    "model-2.safetensors": "two",
}


class Mirror(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.asked.append(self.path)
        name = self.path.rpartition("/")[2]
        found = self.server.files.get(name, 404) if self.path.startswith(f"/{MODEL}/resolve/") else 404
        status, body = (found, b"") if isinstance(found, int) else (200, found.encode())
        self.send_response(status)
        self.send_header("X-Repo-Commit", "c" * 40)
        self.send_header("ETag", sha256(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *args):
        pass


@pytest.fixture
def mirror(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.files, server.asked = {}, []
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def contents(folder):
    return {file.name: file.read_text() for file in folder.iterdir()}


@pytest.mark.parametrize("files", [WHOLE, SHARDED])
def test_a_model_is_downloaded_by_file_name_and_then_needs_no_network(mirror, files):
    mirror.files = files | {"pytorch_model.bin": "the same weights again"}
    folder = find_weights(MODEL)
    assert contents(folder) == files

    mirror.asked.clear()
    assert find_weights(MODEL) == folder
    assert mirror.asked == []


@pytest.mark.parametrize("refused", ["chat_template.jinja", "model-2.safetensors"])
def test_a_download_that_failed_part_way_is_finished_the_next_time(mirror, refused):
    mirror.files = SHARDED | {refused: 403}
    with pytest.raises(ModelError, match="could not be downloaded") as raised:
        find_weights(MODEL)
    assert raised.value.code == "model_unreachable"

    mirror.files = SHARDED
    assert contents(find_weights(MODEL)) == SHARDED


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({}, "has no open model acme/chat"),
        (SMALL, r"has no \*.safetensors"),
        (SMALL | {INDEX: "[]"}, "does not list safetensors files"),
        (SMALL | {INDEX: '{"weight_map": {"a": "../a.safetensors"}}'}, "does not list safetensors files"),
    ],
)
def test_a_repository_without_a_usable_model_is_one_clear_line(mirror, files, said):
    mirror.files = files
    with pytest.raises(ModelError, match=said) as raised:
        find_weights(MODEL)
    assert raised.value.code == "model_unknown"
