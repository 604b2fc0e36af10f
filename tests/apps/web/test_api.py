"""The JSON endpoints, the upload limits, and the errors of `serve`."""

import asyncio
import gzip
import io
import json
import socket
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import polars as pl
import pytest
from starlette.requests import Request

import lookalike
from lookalike.apps.web import uploads

TEXT = "the kettle was on and we have a scone with the teapot in the garden"
PLAIN_TEXT_HEADERS = {"content-type": "text/plain"}


def serialize_posts(posts, name):
    buffer = io.BytesIO()
    if name.endswith(".zip"):
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.writestr("study/posts.csv", posts.write_csv())
    elif name.endswith(".gz"):
        buffer.write(gzip.compress(posts.write_ndjson().encode()))
    else:
        format_name = name.rpartition(".")[2].replace("xlsx", "excel")
        getattr(posts, f"write_{format_name}")(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "name", ["p.csv", "p.json", "p.jsonl.gz", "p.parquet", "p.xlsx", "é *.zip"]
)
def test_profiles_endpoint_matches_python_api(
    client, served_model, temporary_directory, study, name
):
    body = serialize_posts(pl.read_csv(study.posts), name)
    response = client.post("/api/profiles", params={"name": name}, content=body).json()
    assert response["profiles"] == lookalike.load(served_model).predict(study.posts).to_dicts()
    assert response["notes"][0].startswith(f"Read 360 texts by 60 authors from {name}")
    assert not list(temporary_directory.rglob("p.*"))


def test_profiles_endpoint_accepts_text_and_json_without_name(client):
    (pasted,) = client.post("/api/profiles", content=TEXT, headers=PLAIN_TEXT_HEADERS).json()[
        "profiles"
    ]
    (posted,) = client.post("/api/profiles", json=[{"author": "a", "text": TEXT}]).json()[
        "profiles"
    ]
    assert (pasted["drink"], pasted["words"], pasted["status"]) == ("tea", 15, "short")
    assert posted == pasted | {"author": "a"}


def test_csv_endpoint_escapes_formulas(client):
    response = client.post("/api/profiles.csv", json=[{"author": "=1+1", "text": TEXT}])
    assert response.text.splitlines()[1].startswith("'=1+1,short")


@pytest.mark.parametrize("content", [b"who,said\na,hello there\n", b"", b"\x00\x01\x02" * 99])
def test_profiles_endpoint_returns_reader_error_for_invalid_file(
    client, served_model, temporary_directory, tmp_path, monkeypatch, content
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bad.csv").write_bytes(content)
    response = client.post("/api/profiles?name=bad.csv", content=content)
    assert response.status_code == 400
    with pytest.raises(lookalike.LookalikeError) as expected:
        lookalike.load(served_model).predict("bad.csv")
    assert response.json()["error"] == str(expected.value)
    assert not list(temporary_directory.rglob("bad.csv"))


def test_error_message_names_query_parameter(client):
    response = client.post("/api/profiles?name=p.csv&text_column=x", content="author,text\na,b\n")
    assert "text_column=" in response.json()["error"]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("name=../posts.csv", "no directory"),
        ("name=..", "no directory"),
        ("name=a%5Cposts.csv", "no directory"),
        ("name=posts.csv&model=en", "no parameter 'model'"),
        ("name=posts.csv&labels=people.csv", "no parameter 'labels'"),
        ("", "name=posts.csv"),
    ],
)
def test_profiles_endpoint_rejects_paths_and_unknown_parameters(client, query, message):
    response = client.post(f"/api/profiles?{query}", content="author,text\na,b\n")
    assert response.status_code == 400
    assert message in response.json()["error"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:9000", "origin": "http://localhost:9000"}, 200),
        ({"host": "example.test"}, 403),
        ({"host": "localhost.example.test"}, 403),
        ({"origin": "http://example.test"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null"}, 403),
    ],
)
def test_middleware_checks_host_and_origin(client, headers, status):
    assert client.get("/", headers=headers).status_code == status
    assert (
        client.post("/api/profiles", content=TEXT, headers=PLAIN_TEXT_HEADERS | headers).status_code
        == status
    )


def test_upload_rejects_large_content_length_before_reading(server):
    with closing(HTTPConnection(server.url.removeprefix("http://"), timeout=60)) as connection:
        headers = PLAIN_TEXT_HEADERS | {"content-length": str(uploads.MAX_UPLOAD_BYTES + 1)}
        headers["authorization"] = f"Bearer {server.token}"
        connection.request("POST", "/api/profiles", headers=headers)
        response = connection.getresponse()
        assert (response.status, json.load(response)) == (413, {"error": uploads.TOO_LARGE_MESSAGE})


def test_limit_request_enforces_limit_without_content_length(monkeypatch):
    monkeypatch.setattr(uploads, "MAX_UPLOAD_BYTES", 5)

    async def receive_message():
        return {"type": "http.request", "body": b"abc", "more_body": True}

    request = uploads.limit_request(Request({"type": "http", "headers": []}, receive_message))
    with pytest.raises(uploads.TooLargeError):
        asyncio.run(request.body())


def test_concurrent_requests_receive_their_own_results(client):
    def post_file(index):
        body = f"author,text\nid{index},{TEXT}\n"
        response = client.post(f"/api/profiles?name={index}.csv", content=body).json()
        (note,) = response["notes"]
        return response["profiles"][0]["author"], f" {index}.csv" in note

    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(post_file, range(20))) == [(f"id{index}", True) for index in range(20)]


def test_serve_rejects_port_in_use(run):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        outcome = run("serve", "--port", port)
    assert outcome.status == 2
    assert f"Port {port} is in use" in outcome.err


def test_serve_reports_missing_web_extra(run, monkeypatch):
    monkeypatch.setattr("lookalike.apps.cli.commands.serve.find_spec", lambda name: None)
    outcome = run("serve")
    assert outcome.status == 2
    assert "pip install '.[web]'" in outcome.err
