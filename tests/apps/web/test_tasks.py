"""Each task through HTTP. Downloads are read with pandas, and compared with the Python API."""

import copy
import io
import zipfile
from dataclasses import replace

import lxml.html
import numpy as np
import pandas as pd
import pytest

import lookalike
from benchmarks.web import run_job, upload_dataset, wait_for_job
from lookalike.features.embeddings import Encoder
from lookalike.models.auto.embedding_scorer import EmbeddingScorer
from lookalike.models.persistence.storage import save_model

READERS = {
    "csv": pd.read_csv,
    "xlsx": lambda file: pd.read_excel(file, engine="openpyxl"),
    "dta": pd.read_stata,
    "sav": pd.read_spss,
    "parquet": pd.read_parquet,
    "jsonl": lambda file: pd.read_json(file, lines=True),
}


@pytest.fixture(scope="module")
def dataset_id(server, forum_posts, study):
    with server.create_client() as client:
        return upload_dataset(client, forum_posts, study.labels)


@pytest.fixture(scope="module")
def profiler(served_model):
    return lookalike.load(served_model)


def get_page(client, url):
    response = client.get(url)
    assert response.status_code == 200, response.text
    return lxml.html.fromstring(response.text).get_element_by_id("main")


def get_text(client, url):
    return " ".join(get_page(client, url).text_content().split())


def assert_download_equals(client, url, expected):
    actual = pd.read_csv(io.BytesIO(client.get(url).content))
    pd.testing.assert_frame_equal(actual, pd.read_csv(io.StringIO(expected.write_csv())))


def upload_files(client, files):
    return run_job(client, "/datasets", [("files", item) for item in files.items()])


@pytest.mark.parametrize("suffix", READERS)
def test_predict_download_matches_api(client, dataset_id, profiler, forum_posts, tmp_path, suffix):
    url = run_job(client, "/tasks/predict", dataset=dataset_id, model="default", keep="site")
    (path := tmp_path / f"p.{suffix}").write_bytes(client.get(f"{url}/profiles.{suffix}").content)
    actual, expected = READERS[suffix](path), profiler.predict(forum_posts, keep="site")
    for name in ("author", "drink", "site"):
        assert actual[name].tolist() == expected[name].to_list()
    assert actual["age"].tolist() == pytest.approx(expected["age"].to_list())


def test_audience_reaches_every_group(client, dataset_id, profiler, forum_posts):
    url = run_job(client, "/tasks/audience", dataset=dataset_id, model="default", by="forum")
    cells = get_page(client, url).xpath("//*[@aria-label='The estimates']//*[@data-label='group']")
    assert len({cell.text for cell in cells if cell.text}) == 44
    expected = profiler.audience(forum_posts, by="forum")
    assert_download_equals(client, f"{url}/estimates.csv", expected.table())
    assert_download_equals(client, f"{url}/differences.csv", expected.differences())
    profiles = pd.read_csv(io.BytesIO(client.get(f"{url}/profiles.csv").content))
    posts = pd.read_csv(forum_posts)
    assert profiles[["author", "forum"]].equals(posts[["author", "forum"]])


def test_audience_uses_drawn_and_labeled_sample(client, dataset_id, profiler, forum_posts, study):
    fields = {"dataset": dataset_id, "model": "default"}
    url = run_job(client, "/tasks/sample", size=40, seed=3, **fields)
    assert_download_equals(
        client, f"{url}/sample.csv", profiler.draw_sample(forum_posts, 40, seed=3)
    )
    files = {"labeled_sample": ("sample.csv", study.labels.read_bytes())}
    url = run_job(client, "/tasks/audience", files, period="month", **fields)
    expected = profiler.audience(forum_posts, period="month", labeled_sample=study.labels)
    assert_download_equals(client, f"{url}/estimates.csv", expected.table())


def test_audience_groups_by_label_column(client, dataset_id):
    url = run_job(client, "/tasks/audience", dataset=dataset_id, model="default", by="drink")
    profiles = pd.read_csv(io.BytesIO(client.get(f"{url}/profiles.csv").content))
    assert profiles["drink_group"].tolist() == ["tea", "coffee"] * 30


def test_trained_model_downloads_and_opens(client, dataset_id, profiler, study, tmp_path):
    url = run_job(client, "/tasks/train", dataset=dataset_id, target="drink", name="mine")
    (path := tmp_path / "mine.lookalike").write_bytes(client.get(f"{url}/file").content)
    with zipfile.ZipFile(path) as archive:
        assert archive.testzip() is None
    columns = ["author", "drink", "drink_p_tea"]
    actual, expected = (each.predict(study.posts) for each in (lookalike.load(path), profiler))
    assert actual[columns].equals(expected[columns])
    url = run_job(client, "/models", {"files": (path.name, path.read_bytes())})
    assert "drink (coffee, tea)" in get_text(client, url)


def test_evaluate_scores_existing_model(client, dataset_id, profiler, study):
    fields = {"dataset": dataset_id, "scheme": "trained-model", "model": "default"}
    url = run_job(client, "/tasks/evaluate", **fields)
    expected = lookalike.evaluate(study.posts, model=profiler, labels=study.labels)
    assert_download_equals(client, f"{url}/metrics.csv", expected.table())
    assert "is right 99% of the time; always guessing the largest class, 50%" in get_text(
        client, url
    )
    assert client.get(f"{url}/report.json").json()["authors"] == 60


def test_evaluate_reads_test_data_with_its_own_options(client, dataset_id, study):
    renamed = study.posts.read_bytes().replace(b"author,text", b"author,said", 1)
    url = upload_files(client, {"renamed.csv": renamed})
    run_job(client, url, {"labels_file": ("l.csv", study.labels.read_bytes())}, text_column="said")
    fields = {"scheme": "test-data", "test": url.rpartition("/")[2], "target": "drink"}
    url = run_job(client, "/tasks/evaluate", dataset=dataset_id, **fields)
    assert "60 test authors" in get_text(client, url)


def test_analyze_matches_api(client, dataset_id, study):
    url = run_job(client, "/tasks/analyze", dataset=dataset_id, target="drink", covariates="age")
    expected = lookalike.analyze(study.posts, labels=study.labels, target="drink", covariates="age")
    assert_download_equals(client, f"{url}/effects.csv", expected.table())
    assert_download_equals(client, f"{url}/variance explained.csv", expected.incremental_table())
    assert "kettle" in lxml.html.fromstring(client.get(f"{url}/report.html").text).text_content()


def test_explain_report_states_how_many_texts_it_shows(client, dataset_id):
    url = run_job(client, "/tasks/explain", dataset=dataset_id, model="default")
    assert "text of the first 25 of 60 authors" in client.get(f"{url}/report.html").text
    assert "The probability of tea starts at" in get_text(client, url)


def test_options_belong_to_their_dataset(client, study):
    url = upload_files(client, {"odd.csv": b"who,said\nann,hola amigos que tal\n"})
    assert "“Text columns”" in get_text(client, url)
    run_job(client, url, author_column="who", text_column="said", lang="es")
    assert "es 1" in get_text(client, url)
    assert "en 60" in get_text(client, f"/datasets/{upload_dataset(client, study.posts)}")


def test_empty_file_cannot_be_used(client):
    url = upload_files(client, {"empty.txt": b""})
    assert "cannot be used" in get_text(client, url)
    assert (
        client.post("/tasks/predict", data={"dataset": url.rpartition("/")[2]}).status_code == 400
    )


@pytest.mark.parametrize("is_zipped", [False, True])
def test_labels_are_chosen_among_uploaded_files(client, study, is_zipped, temporary_directory):
    files, prefix = {f"study/{path.name}": path.read_bytes() for path in study}, ""
    if is_zipped:
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            for item in files.items():
                archive.writestr(*item)
        files, prefix = {"study.zip": buffer.getvalue()}, "study.zip/"
    url = upload_files(client, files)
    run_job(client, url, labels=f"{prefix}study/labels.csv")
    assert "labels.csv: drink, age" in (text := get_text(client, url))
    assert str(temporary_directory) not in text
    client.post(f"{url}/removal")
    assert not list(temporary_directory.rglob(url.rpartition("/")[2]))


@pytest.mark.parametrize("name", ["../p.csv", "/p.csv", "a//p.csv"])
def test_upload_rejects_path_outside_dataset(client, name):
    assert client.post("/datasets", files={"files": (name, b"author,text\n")}).status_code == 400


@pytest.mark.parametrize(
    ("fields", "expected"),
    [({"model": "en.lookalike"}, "“Model” has no choice"), ({"top": "-1"}, "from 0 to 100")],
)
def test_form_rejects_value_outside_its_choices(client, dataset_id, fields, expected):
    response = client.post("/tasks/explain", data={"dataset": dataset_id, **fields})
    assert expected in response.json()["error"]


def test_job_error_names_form_field(client, study, tmp_path):
    (labels := tmp_path / "l.csv").write_text(study.labels.read_text().replace(",58\n", ",-99\n"))
    data = {"dataset": upload_dataset(client, study.posts, labels)}
    error = wait_for_job(client, client.post("/tasks/train", data=data))["error"]
    assert "“Codes for a missing value”" in error
    assert "--" not in error


def test_ready_models_explain_statuses_and_omit_unused_targets(client, example_posts, tmp_path):
    spanish = "Ayer fui con mis amigos a la playa y me lo pasé muy bien, pero hoy estoy cansada."
    russian = "Вчера мы с друзьями ходили в кино и потом долго гуляли по городу."
    rows = f'José,"{spanish}"\nivan,{russian}\nterse,hi\n'
    posts = pd.read_csv(io.StringIO(example_posts.read_text() + rows))
    posts.assign(forum=posts.index % 3).to_csv(path := tmp_path / "mixed.csv", index=False)
    fields = {"dataset": upload_dataset(client, path), "model": "ready"}
    url = run_job(client, "/tasks/predict", **fields)
    text_by_author = {
        row[0].text_content().strip(): row.text_content()
        for row in get_page(client, url).xpath("//*[@id='profile-rows']//tbody/tr")
    }
    assert "not trained on this language" in text_by_author["ivan"]
    assert "Russian" in text_by_author["ivan"]
    assert [author for author, text in text_by_author.items() if "variety" in text] == ["José"]
    assert text_by_author["terse"].count("cannot tell") == 2
    url = run_job(client, "/tasks/audience", by="forum", **fields)
    cells = get_page(client, url).xpath("//*[@aria-label='The estimates']//*[@data-label='target']")
    assert [cell.text for cell in cells if cell.text].count("variety") == 1


def test_uploaded_model_cannot_name_encoder_directory(client, profiler, tmp_path):
    scorer = EmbeddingScorer(Encoder(str(tmp_path), "0"), np.zeros(2), np.ones(2), np.zeros((2, 2)))
    method = copy.copy(profiler.model.method)
    vars(method)["linear_model"] = replace(method.linear_model, embedding_scorer=scorer)
    save_model(replace(profiler.model, method=method), path := tmp_path / "m.lookalike")
    job = wait_for_job(
        client, client.post("/models", files={"files": (path.name, path.read_bytes())})
    )
    assert "only a default encoder" in job["error"]
