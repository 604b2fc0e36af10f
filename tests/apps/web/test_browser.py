"""The flows of the web interface, in Chromium."""

import pandas as pd
import polars as pl
import pytest
from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect

import lookalike
from benchmarks.web import run_job, upload_dataset

MARKUP = '<img src=x onerror="window.ran=1"><b>&amp;'
TEA = "the kettle was on and we have a scone with the teapot in the garden"
COFFEE = "the espresso was in a mug and we have beans for the party at school"


@pytest.fixture
def page(browser, server):
    page, errors, urls = browser.new_page(base_url=server.url), [], []
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: urls.append(request.url))
    page.goto(f"/?token={server.token}")
    yield page
    page.close()
    assert not errors
    assert all(url.startswith(server.url) for url in urls)


def upload_file(page, name, content):
    page.goto("/")
    page.set_input_files("#files", {"name": name, "mimeType": "", "buffer": content.encode()})
    page.wait_for_url("**/datasets/*")


def submit_task(page, button_name, url="**/results/*"):
    page.get_by_role("button", name=button_name, exact=True).click()
    page.wait_for_url(url)


def open_task(page, name):
    page.get_by_role("navigation", name="Main").get_by_role("link", name=name).click()
    page.wait_for_url(f"**/tasks/{name.lower()}*")


def predict_file(page, name, content):
    upload_file(page, name, content)
    open_task(page, "Predict")
    page.get_by_label("Model").select_option("default")
    submit_task(page, "Predict")


def download_file(page, link_name, directory):
    with page.expect_download() as download:
        page.get_by_role("link", name=link_name).click()
    download.value.save_as(path := directory / download.value.suggested_filename)
    return path


def press_tab_until(page, locator):
    for _ in range(60):
        page.keyboard.press("Tab")
        if locator.evaluate("element => element === document.activeElement"):
            return
    pytest.fail(f"Tab does not reach {locator}")


def locate_authors(page):
    return page.locator("#profile-rows tbody th")


def test_text_is_predicted_and_explained_by_keyboard(page):
    press_tab_until(page, page.locator("#text"))
    page.keyboard.insert_text(TEA)
    page.keyboard.press("Tab")
    page.keyboard.type("drinks")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.wait_for_url("**/results/*")
    expect(page.locator(".prediction").first).to_contain_text("tea (")
    expect(page.locator(".prediction").first).to_contain_text("at this length; guessing, 5")
    press_tab_until(page, page.get_by_role("button", name="pasted text"))
    page.keyboard.press("Enter")
    expect(page.locator(".passages").first).to_have_text(TEA)


def test_model_is_trained_saved_and_opened(page, study, tmp_path):
    upload_file(page, "study.csv", study.posts.read_text())
    page.get_by_label("Upload a labels table").set_input_files(study.labels)
    expect(page.get_by_role("group", name="The first labels")).to_contain_text("coffee")
    open_task(page, "Train")
    page.get_by_role("group", name="Targets", exact=True).get_by_role("checkbox").first.check()
    page.get_by_label("Kind of drink").select_option("ordinal")
    page.get_by_label("Levels of drink").fill("tea,coffee")
    submit_task(page, "Train the model", "**/models/*")
    path = download_file(page, "Download the model", tmp_path)
    targets = lookalike.load(path).describe()["targets"]
    assert targets == {"drink": {"kind": "ordinal", "classes": ["tea", "coffee"]}}
    page.goto("/models")
    page.get_by_label("Model file").set_input_files(study.labels)
    page.get_by_role("button", name="Open the model").click()
    expect(page.get_by_role("alert")).to_contain_text("labels.csv is damaged")
    page.get_by_label("Model file").set_input_files(path)
    submit_task(page, "Open the model", "**/models/*")
    expect(page.locator("main")).to_contain_text("drink (tea, coffee)")


def test_markup_and_formulas_stay_text(page, tmp_path):
    texts = [f"{TEA} a<b </p><script>ran=1", COFFEE]
    posts = pl.DataFrame({"author": [MARKUP, "=1+1"], "text": texts, MARKUP: MARKUP})
    predict_file(page, "<i>.csv", posts.write_csv())
    expect(page.locator("h1")).to_contain_text("<i>.csv")
    expect(locate_authors(page)).to_have_text([MARKUP, "=1+1"])
    path = download_file(page, "Profiles as Excel", tmp_path)
    assert pd.read_excel(path, engine="openpyxl")["author"].tolist() == [MARKUP, "=1+1"]
    locate_authors(page).first.get_by_role("button").click()
    expect(page.locator(".report section h2").first).to_contain_text(MARKUP)
    open_task(page, "Audience")
    page.get_by_role("checkbox", name=MARKUP).check()
    submit_task(page, "Estimate")
    expect(page.locator(".report td").first).to_have_text(MARKUP)
    assert page.locator("main img, main script").count() == 0


def test_columns_of_unrecognized_file_are_chosen_from_lists(page):
    upload_file(page, "odd.csv", f"who,said\nann,{TEA}\nbo,{COFFEE}\n")
    expect(page.locator("#dataset-error")).to_contain_text("“Author column”")
    page.get_by_label("Author column").select_option("who")
    page.get_by_role("checkbox", name="said").check()
    page.get_by_role("button", name="Apply").click()
    expect(page.locator(".facts")).to_contain_text("author 'who', text 'said'")


def test_dropped_directory_is_one_dataset(page, tmp_path):
    # A browser lists a directory in batches of 100.
    for index in range(120):
        (directory := tmp_path / "essays" / f"writer{index}").mkdir(parents=True)
        (directory / "first.txt").write_text(TEA)
    data = {"items": [], "files": [str(tmp_path / "essays")], "dragOperationsMask": 1}
    session = page.context.new_cdp_session(page)
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 200, "y": 300, "data": data})
    page.wait_for_url("**/datasets/*")
    expect(page.locator(".facts")).to_contain_text("essays: text, one directory per author")
    expect(page.locator(".facts")).to_contain_text("120 (0 without words")


def test_table_sorts_searches_paginates_and_survives_reload(page):
    rows = "".join(f"a{index},{TEA if index == 7 else COFFEE}\n" for index in range(30))
    predict_file(page, "many.csv", f"author,text\nempty,\nJosé,{COFFEE}\n{rows}")
    expect(locate_authors(page)).to_have_count(25)
    page.get_by_label("Sort by").select_option("-drink")
    expect(locate_authors(page).first).to_have_text("a7")
    page.click("#next")
    expect(locate_authors(page)).to_have_count(7)
    expect(locate_authors(page).last).to_have_text("empty")
    page.get_by_label("Find an author").fill("jose")
    expect(locate_authors(page)).to_have_text(["José"])
    page.reload()
    expect(locate_authors(page)).to_have_text(["José"])


def test_job_survives_reload_and_cancel_keeps_earlier_results(page, client, study):
    dataset_id = upload_dataset(client, study.posts, study.labels)
    earlier_url = run_job(client, "/tasks/predict", dataset=dataset_id)
    page.goto(f"/tasks/evaluate?dataset={dataset_id}")
    page.get_by_text("More options").click()
    page.get_by_label("Folds").fill("60")
    with page.expect_response("**/jobs/*"):
        page.get_by_role("button", name="Evaluate").click()
    expect(page.locator(".job")).to_contain_text("Evaluate: posts.csv")
    page.reload()
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator(".job")).to_contain_text("Cancelled")
    page.goto("/results")
    expect(page.locator(".records a").first).to_have_attribute("href", earlier_url)


def test_every_page_passes_axe_and_fits_narrow_screen(page, client, forum_posts, study):
    dataset_id = upload_dataset(client, forum_posts, study.labels)
    fields = {"dataset": dataset_id, "model": "default"}
    tasks = {
        "predict": {},
        "explain": {"author": "writer-0-000\nwriter-0-001"},
        "audience": {"by": "site"},
        "sample": {"size": 10},
        "evaluate": {"scheme": "trained-model", "by": "site"},
        "analyze": {"target": "drink"},
    }
    urls = [run_job(client, f"/tasks/{name}", **fields, **more) for name, more in tasks.items()]
    urls += [f"/tasks/{name}" for name in [*tasks, "train"]]
    urls += ["/", f"/datasets/{dataset_id}", "/models", "/models/default", "/results", "/results/0"]
    problems = []
    for url in urls:
        page.goto(url)
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        page.evaluate(AXE_SCRIPT)
        for width in (1280, 390):
            page.set_viewport_size({"width": width, "height": 800})
            problems += [
                (page.title(), width, violation["id"], violation["nodes"][0]["html"][:120])
                for violation in page.evaluate("axe.run().then(result => result.violations)")
            ]
            if page.evaluate("document.documentElement.scrollWidth") > width:
                problems.append((page.title(), width, "overflow"))
    assert not problems, "\n".join(map(str, problems))
