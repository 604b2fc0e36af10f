"""Writers that save the same posts in each supported format.

`python -m benchmarks.reader_inputs CORPUS FORMAT MEGABYTES DIRECTORY` runs one. Without arguments,
it lists the formats.
"""

import gzip
import html
import json
import shutil
import sys
import zipfile
from collections.abc import Callable, Iterable
from datetime import date, timedelta
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from lookalike import read_corpus

Writer = Callable[[pl.DataFrame, Path], object]
RecordBuilder = Callable[[str, str, str], dict]
POSTS_PER_AUTHOR = 1000
UNIX_TIME = 1_709_629_200
PUBLIC_AUDIENCE = "https://www.w3.org/ns/activitystreams#Public"
CREATED_AT = "Tue Mar 05 09:00:00 +0000 2024"


def generate_posts(corpus: Path, megabytes: float) -> pl.DataFrame:
    """Return a corpus's texts, repeated up to megabytes and assigned to new authors."""
    texts = read_corpus(corpus).documents["text"].str.replace_all(r"[\x00-\x1f]", " ").rechunk()
    rows = np.arange(round(megabytes * 1e6 / texts.str.len_bytes().to_numpy().mean()))
    authors = pl.Series(rows // POSTS_PER_AUTHOR).cast(pl.String)
    return pl.DataFrame({"author": authors, "text": texts[rows % len(texts)]})


def _make_jsonl_writer(build_record: RecordBuilder) -> Writer:
    """Return a writer of JSON lines. build_record takes the author, post id and text."""

    def write_posts(posts: pl.DataFrame, directory: Path, name: str = "posts.jsonl") -> None:
        with (directory / name).open("w", encoding="utf-8") as file:
            for index, (author, text) in enumerate(posts.iter_rows()):
                file.write(json.dumps(build_record(author, str(index), text)) + "\n")

    return write_posts


def _make_per_author_writer(
    build_files: Callable[[str, list[str]], dict[str, str]], is_zipped: bool = False
) -> Writer:
    """Return a writer of the files that build_files gives for each author, zipped or not."""

    def write_posts(posts: pl.DataFrame, directory: Path) -> None:
        for author, texts in posts.group_by("author", maintain_order=True).all().iter_rows():
            if is_zipped:
                with zipfile.ZipFile(
                    directory / f"{author}.zip", "w", zipfile.ZIP_DEFLATED
                ) as archive:
                    for name, content in build_files(author, texts).items():
                        archive.writestr(name, content, compresslevel=1)
                continue
            for name, content in build_files(author, texts).items():
                (directory / name).parent.mkdir(exist_ok=True)
                (directory / name).write_text(content, encoding="utf-8")

    return write_posts


def _wrap_in_tags(tag: str, texts: Iterable[str]) -> str:
    """Return one XML element per text."""
    return "".join(f"<{tag}>{_escape_html(text)}</{tag}>\n" for text in texts)


def _escape_html(text: str) -> str:
    """Escape `&`, `<` and `>`."""
    return html.escape(text, quote=False)


def _write_csv_gz(posts: pl.DataFrame, directory: Path) -> None:
    """Write gzip-compressed CSV."""
    (directory / "posts.csv.gz").write_bytes(gzip.compress(posts.write_csv().encode(), 1))


def _write_xlsx(posts: pl.DataFrame, directory: Path) -> None:
    """Write an Excel workbook with one sheet, which holds only the first 2**20 rows."""
    import xlsxwriter

    with xlsxwriter.Workbook(directory / "posts.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for row, cells in enumerate([posts.columns, *posts.rows()]):
            for column, cell in enumerate(cells):
                sheet.write_string(row, column, cell)


def _write_reddit(posts: pl.DataFrame, directory: Path) -> None:
    """Write a zstd-compressed Reddit comment dump."""
    import zstandard

    bodies = (
        posts.with_row_index("id").with_columns(subreddit=pl.lit("all")).rename({"text": "body"})
    )
    (directory / "RC_2020-01.zst").write_bytes(zstandard.compress(bodies.write_ndjson().encode()))


def _build_x_archive(author: str, texts: list[str]) -> dict[str, str]:
    """Return the files of an X archive, by name."""
    tweets = [
        {"tweet": {"id_str": str(index), "created_at": CREATED_AT, "full_text": _escape_html(text)}}
        for index, text in enumerate(texts)
    ]
    account = [{"account": {"accountId": author}}]
    return {
        "data/account.js": f"window.YTD.account.part0 = {json.dumps(account)}",
        "data/tweets.js": f"window.YTD.tweets.part0 = {json.dumps(tweets)}",
    }


def _build_mastodon_export(author: str, texts: list[str]) -> dict[str, str]:
    """Return the files of a Mastodon export, by name."""
    activity = {"type": "Create", "actor": author, "to": [PUBLIC_AUDIENCE], "cc": []}
    items = [activity | {"object": {"content": _wrap_in_tags("p", [text])}} for text in texts]
    return {"outbox.json": json.dumps({"orderedItems": items})}


def _build_facebook_export(author: str, texts: list[str]) -> dict[str, str]:
    """Return the files of a Facebook export, by name, with Facebook's mis-encoded UTF-8."""
    items = [{"data": [{"post": text.encode().decode("latin-1")}]} for text in texts]
    return {"posts/your_posts_1.json": json.dumps(items)}


def _build_jetstream_record(author: str, post_id: str, text: str) -> dict:
    """Return a Bluesky Jetstream event that creates a post."""
    commit = {"operation": "create", "collection": "app.bsky.feed.post", "rkey": post_id}
    return {"did": f"did:{author}", "kind": "commit", "commit": commit | {"record": {"text": text}}}


def _build_instagram_export(author: str, texts: list[str]) -> dict[str, str]:
    """Return the files of an Instagram export, by name."""
    items = [
        {
            "media": [
                {"creation_timestamp": UNIX_TIME + index, "title": text.encode().decode("latin-1")}
            ]
        }
        for index, text in enumerate(texts)
    ]
    return {"your_instagram_activity/media/posts_1.json": json.dumps(items)}


def _build_reddit_export(author: str, texts: list[str]) -> dict[str, str]:
    """Return the files of a Reddit account export, by name."""
    comments = pl.DataFrame({"body": texts, "date": "2024-03-05 09:00:00 UTC", "subreddit": "all"})
    return {
        "comments.csv": comments.with_row_index("id")
        .select("id", pl.col("id").alias("permalink"), "date", "subreddit", "body")
        .write_csv()
    }


def _make_json_writer(name: str, wrapper: dict, key: str, build_record: RecordBuilder) -> Writer:
    """Return a writer of one JSON object: `wrapper`, with the posts as a list under `key`."""

    def write_posts(posts: pl.DataFrame, directory: Path) -> None:
        records = [build_record(a, str(index), t) for index, (a, t) in enumerate(posts.iter_rows())]
        (directory / name).write_text(json.dumps(wrapper | {key: records}), encoding="utf-8")

    return write_posts


def _write_slack(posts: pl.DataFrame, directory: Path) -> None:
    """Write a Slack export with one channel, and a file for every 1,000 messages."""
    (directory / "channels.json").write_text('[{"name": "general"}]')
    (directory / "general").mkdir()
    for day, rows in enumerate(posts.with_row_index().iter_slices(1000)):
        messages = [
            {"type": "message", "user": author, "ts": f"{index}.0", "text": _escape_html(text)}
            for index, author, text in rows.iter_rows()
        ]
        path = directory / "general" / f"{date(2020, 1, 1) + timedelta(day)}.json"
        path.write_text(json.dumps(messages))


def _write_whatsapp(posts: pl.DataFrame, directory: Path) -> None:
    """Write a chat as Android exports it."""
    lines = (f"05/03/2024, 09:00 - {author}: {text}\n" for author, text in posts.iter_rows())
    (directory / "chat.txt").write_text("".join(lines), encoding="utf-8")


WRITERS: dict[str, Writer] = {
    "csv": lambda posts, directory: posts.write_csv(directory / "posts.csv"),
    "csv.gz": _write_csv_gz,
    "tsv-utf16": lambda posts, directory: (directory / "posts.txt").write_bytes(
        posts.write_csv(separator="\t").encode("utf-16")
    ),
    "parquet": lambda posts, directory: posts.write_parquet(directory / "posts.parquet"),
    "jsonl": lambda posts, directory: posts.write_ndjson(directory / "posts.jsonl"),
    "json": lambda posts, directory: posts.write_json(directory / "posts.json"),
    "xlsx": _write_xlsx,
    "text-files": _make_per_author_writer(
        lambda author, texts: {f"{author}.txt": "\n".join(texts)}
    ),
    "text-folders": _make_per_author_writer(
        lambda author, texts: {f"{author}/{n}.txt": "\n".join(texts[n::10]) for n in range(10)}
    ),
    "pan": _make_per_author_writer(
        lambda author, texts: {
            f"{author}.xml": f"<author>{_wrap_in_tags('document', texts)}</author>"
        }
    ),
    "blogs": _make_per_author_writer(
        lambda author, texts: {f"{author}.male.20.Arts.Leo.xml": _wrap_in_tags("post", texts)}
    ),
    "x-archive": _make_per_author_writer(_build_x_archive, is_zipped=True),
    "x-v1": _make_jsonl_writer(
        lambda author, post_id, text: {"id_str": post_id, "user": {"id_str": author}, "text": text}
    ),
    "x-v2": _make_jsonl_writer(
        lambda author, post_id, text: {"id": post_id, "author_id": author, "text": text}
    ),
    "reddit": _write_reddit,
    "convokit": partial(
        _make_jsonl_writer(
            lambda author, post_id, text: {
                "id": post_id,
                "speaker": author,
                "text": text,
                "meta": {},
            }
        ),
        name="utterances.jsonl",
    ),
    "mastodon": _make_per_author_writer(_build_mastodon_export, is_zipped=True),
    "facebook": _make_per_author_writer(_build_facebook_export, is_zipped=True),
    "instagram": _make_per_author_writer(_build_instagram_export, is_zipped=True),
    "reddit-export": _make_per_author_writer(_build_reddit_export, is_zipped=True),
    "slack": _write_slack,
    "whatsapp": _write_whatsapp,
    "telegram": _make_json_writer(
        "result.json",
        {"type": "public_supergroup"},
        "messages",
        lambda author, post_id, text: {
            "id": post_id,
            "type": "message",
            "from_id": author,
            "text": text,
        },
    ),
    "youtube": _make_json_writer(
        "video.info.json",
        {"id": "video", "extractor": "youtube"},
        "comments",
        lambda author, post_id, text: {"id": post_id, "author_id": author, "text": text},
    ),
    "bluesky": _make_jsonl_writer(_build_jetstream_record),
}


def write_input(corpus: str, name: str, megabytes: str, directory: str) -> None:
    """Create `directory` atomically, with the posts in format `name`."""
    staging = Path(directory).with_name("unfinished")
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(parents=True)
    WRITERS[name](generate_posts(Path(corpus), float(megabytes)), staging)
    staging.rename(directory)


if __name__ == "__main__":
    if sys.argv[1:]:
        write_input(*sys.argv[1:])
    else:
        print(*WRITERS)
