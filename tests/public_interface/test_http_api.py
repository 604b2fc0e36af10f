"""The documented HTTP endpoints, on a `lookalike serve` subprocess that the tests start."""

import json
import os
import re
import subprocess
import sys
import threading
from contextlib import closing
from http.client import HTTPConnection

import pytest

TIMEOUT_SECONDS = 120
TOKEN = "a-token-for-these-tests"
CSV_BODY = "author,text\na,Missed the train again.\n"
JSON_BODY = '[{"author": "a", "text": "Missed the train again."}]'
QUERY = (
    "name=posts.csv&author_column=author&text_column=text&lang=en&separator=,&encoding=utf-8"
    "&format=csv&sheet="
)


@pytest.fixture(scope="module")
def server_port(model_path):
    pytest.importorskip("fastapi")
    pytest.importorskip("uvicorn")
    command = [sys.executable, "-m", "lookalike", "serve", "-m", model_path, "--port", "0"]
    command, env = [*command, "--no-browser"], os.environ | {"LOOKALIKE_TOKEN": TOKEN}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=env) as process:
        startup_timer = threading.Timer(TIMEOUT_SECONDS, process.kill)
        startup_timer.start()
        try:
            matches = (re.search(r"http://127\.0\.0\.1:(\d+)/", line) for line in process.stderr)
            match = next(filter(None, matches), None)
            startup_timer.cancel()
            assert match, "the server exited without printing its URL"
            yield int(match[1])
        finally:
            startup_timer.cancel()
            process.terminate()


def send_request(port, path, body=None, headers=None):
    """Return (status code, response text) of a POST, or of a GET if `body` is None."""
    with closing(HTTPConnection("127.0.0.1", port, timeout=TIMEOUT_SECONDS)) as connection:
        headers = {"Authorization": f"Bearer {TOKEN}", **(headers or {})}
        connection.request("POST" if body else "GET", path, body, headers)
        response = connection.getresponse()
        return response.status, response.read().decode()


def test_root_returns_html(server_port):
    status, text = send_request(server_port, "/")
    assert status == 200
    assert "<html" in text


@pytest.mark.parametrize(
    ("path", "body", "headers"),
    [
        (f"/api/profiles?{QUERY}", CSV_BODY, {}),
        ("/api/profiles", CSV_BODY, {"Content-Type": "text/csv"}),
        ("/api/profiles", JSON_BODY, {"Content-Type": "application/json"}),
        ("/api/profiles", "Missed the train again.", {"Content-Type": "text/plain"}),
    ],
)
def test_profiles_response_has_documented_keys(server_port, assert_key_paths, path, body, headers):
    status, text = send_request(server_port, path, body, headers)
    assert status == 200, text
    assert json.loads(text)["version"] == 1
    assert_key_paths(json.loads(text), "notes profiles.0.author profiles.0.status profiles.0.drink")


def test_csv_response_has_documented_columns(server_port):
    status, text = send_request(server_port, "/api/profiles.csv?name=posts.csv", CSV_BODY)
    assert status == 200
    assert {"author", "status", "language", "words"} <= set(text.splitlines()[0].split(","))


@pytest.mark.parametrize(
    ("query", "headers", "expected_status"),
    [
        ("&unknown=1", {}, 400),
        ("&text_column=missing", {}, 400),
        ("", {"Authorization": ""}, 401),
        ("", {"Host": "example.invalid"}, 403),
        ("", {"Origin": "http://example.invalid"}, 403),
        ("", {"Content-Length": str(10**9)}, 413),
    ],
)
def test_error_response_has_documented_status(server_port, query, headers, expected_status):
    path = f"/api/profiles?name=posts.csv{query}"
    status, text = send_request(server_port, path, CSV_BODY, headers)
    assert status == expected_status
    assert "error" in json.loads(text)
