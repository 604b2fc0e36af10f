"""The token, the open JSON API of the ready models, and the private directory."""

import os
import re

import httpx
import pytest

from benchmarks.web import run_server, upload_dataset
from lookalike.apps.web import actions, api, downloads, pages
from lookalike.apps.web.security import Credentials

ROUTES = [
    (method, re.sub(r"\{\w+\}", "default", route.path))
    for module in (actions, api, downloads, pages)
    for route in module.router.routes
    for method in route.methods
    if route.path != "/"
]


@pytest.fixture
def anonymous_client(server):
    with httpx.Client(base_url=server.url, trust_env=False, timeout=120) as client:
        yield client


@pytest.mark.parametrize("headers", [{}, {"authorization": "Bearer wrong"}])
def test_every_route_requires_token(anonymous_client, headers):
    statuses = {anonymous_client.request(*route, headers=headers).status_code for route in ROUTES}
    assert len(ROUTES) > 15
    assert statuses == {401}


def test_start_page_reveals_nothing_without_token(anonymous_client):
    page = anonymous_client.get("/?token=wrong").text
    assert "not valid" in page
    assert "drink" not in page
    assert not anonymous_client.cookies


def test_token_in_address_sets_cookie(anonymous_client, server):
    response = anonymous_client.get(f"/?token={server.token}")
    assert response.headers["location"] == "/"
    assert "HttpOnly" in response.headers["set-cookie"]
    assert "drinks.lookalike" in anonymous_client.get("/models").text


def test_launch_token_is_valid_once():
    credentials = Credentials("permanent")
    tokens = [credentials.launch_token, "permanent"] * 2
    assert list(map(credentials.redeem_token, tokens)) == [True, True, False, True]


def test_serve_rejects_short_token(run, monkeypatch):
    monkeypatch.setenv("LOOKALIKE_TOKEN", "short")
    assert "at least 16" in run("serve", "--port", 0).err


def test_ready_server_has_open_api_and_deletes_uploads_on_exit(tmp_path, example_posts):
    with run_server(env=os.environ | {"TMPDIR": str(tmp_path)}) as server:
        with server.create_client() as client:
            upload_dataset(client, example_posts)
            del client.headers["authorization"]
            response = client.post("/api/profiles?name=p.csv", content=example_posts.read_bytes())
            assert len(response.json()["profiles"]) == 6
            assert client.get("/results").status_code == 401
        (directory,) = tmp_path.glob("lookalike-*")
        assert directory.stat().st_mode & 0o777 == 0o700
        assert list(directory.rglob("posts.csv"))
    assert not directory.exists()
