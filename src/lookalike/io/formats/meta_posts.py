"""The layouts of posts, captions and comments in the files of Meta's exports."""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice

import polars as pl

from lookalike.core.definitions import defer_pattern
from lookalike.io.formats.json_fields import FieldSelector, parse_layout
from lookalike.io.formats.json_files import JsonFile
from lookalike.io.formats.json_frames import Schema
from lookalike.io.formats.json_records import get_nested_value
from lookalike.io.rows import append_text_hash, map_rows, replace_matching_texts
from lookalike.io.statistics import ReadStatistics

SIGNATURE_KEYS = (
    *("comments_v2", "group_posts_v2", "group_comments_v2", "text_post_app_text_posts"),
    *("comments_media_comments", "comments_reels_comments", "ig_reels_media", "ig_igtv_media"),
    *("ig_stories", "ig_archived_post_media"),
)
_LIST_KEYS = (*SIGNATURE_KEYS, "comments", "status_updates")
# Labels follow the account's language.
_TEXT_LABEL = defer_pattern(
    r"(?i)message|mensaje|mensagem|messaggio|bericht|nachricht|caption|bijschrift|didascalia"
    r"|bildunterschrift|l[eé]gend[ae]|pie de foto|[ck]omm?ent(o|aire|ar|[aá]rio)?|opmerking|reactie"
)
_MENTION = r"@\[[0-9]+:[0-9]+:([^\]]*)\]"
_FIRST_KEY = defer_pattern(rb'[\s\[]*\{\s*"(\w+)"')
_STRING_MAP = defer_pattern(r'"string_map_data":\s*(?=\{)')
_SAMPLE_BYTES, _SAMPLE_MAP_COUNT = 32_000, 20
_LAYOUT = {name: name for name in ("data", "label_values", "string_list_data", "media", "title")}
_LAYOUT |= {"date": "timestamp", "created": "creation_timestamp", "labeled_text": ""}
_ITEM_SCHEMAS: dict[str, Schema] = {
    "data": {"post": pl.String, "comment": pl.Struct({"comment": pl.String})},
    "label_values": {"label": pl.String, "value": pl.String},
    "string_list_data": {"value": pl.String, "timestamp": pl.String},
    "media": {"title": pl.String, "creation_timestamp": pl.String},
}


def is_matching_record(record: dict) -> bool:
    """Return whether `record` is a post or comment of an export, or a list of those."""
    first_media = next(iter(get_nested_value(record, list, "media")), None)
    entries, fields = (get_nested_value(record, list, key) for key in ("data", "label_values"))
    labels = [get_nested_value(field, str, "label") for field in fields]
    return bool(
        not record.keys().isdisjoint(SIGNATURE_KEYS)
        or any(get_nested_value(entry, str, "post") for entry in entries)
        or get_nested_value(first_media, int, "creation_timestamp")
        or any(map(_is_text_label, [*labels, *get_nested_value(record, dict, "string_map_data")]))
    )


def iter_post_frames(file: JsonFile) -> Iterator[pl.DataFrame]:
    """Return frames with the columns of _LAYOUT, for `convert_posts`."""
    selector = _build_selector(*_find_map_labels(file))
    return map(selector.select_columns, file.iter_frames(selector.schema, _find_post_path(file)))


def _find_post_path(file: JsonFile) -> list[str]:
    """Return the key of the list of posts, or no key if the records are posts."""
    match = _FIRST_KEY.match(file.first_block)
    if match and match[1].decode() in _LIST_KEYS:
        return [match[1].decode()]
    if not match or file.first_block.lstrip().startswith(b"["):
        return []
    wrappers = [record for record in file.sample if record.keys().isdisjoint(["data", "media"])]
    return [key for key in _LIST_KEYS if any(key in wrapper for wrapper in wrappers)][:1]


def _find_map_labels(file: JsonFile) -> tuple[str | None, str | None]:
    """Return the keys of the text and of the time in `string_map_data`, from the first posts."""
    sample = file.first_block[:_SAMPLE_BYTES].decode(errors="ignore")
    largest: dict[str, object] = {}
    for match in islice(_STRING_MAP.finditer(sample), _SAMPLE_MAP_COUNT):
        with suppress(ValueError, RecursionError):
            fields = json.JSONDecoder(strict=False).raw_decode(sample, match.end())[0]
            largest = max(largest, fields, key=len)
    labels = [label for label in largest if get_nested_value(largest, str, label, "value")]
    # In any language, a comment has the text, the owner of the post and the time, in order.
    text_label = next(filter(_is_text_label, largest), labels[0] if len(labels) > 1 else None)
    time_labels = (label for label in largest if get_nested_value(largest, int, label, "timestamp"))
    return text_label, next(time_labels, None)


@lru_cache(maxsize=32)
def _build_selector(text_label: str | None, time_label: str | None) -> FieldSelector:
    """Return the selector of _LAYOUT, with these keys of `string_map_data`."""
    paths = parse_layout(_LAYOUT)
    paths["labeled_text"] += [("string_map_data", text_label, "value")] if text_label else []
    paths["date"] += [("string_map_data", time_label, "timestamp")] if time_label else []
    return FieldSelector(paths, {c: pl.List(pl.Struct(item)) for c, item in _ITEM_SCHEMAS.items()})


def convert_posts(rows: pl.DataFrame, statistics: ReadStatistics) -> pl.DataFrame:
    """Return a row for each text of the author in the frames of `iter_post_frames`."""
    item, first_media = pl.element().struct, pl.col("media").list.first().struct
    created = pl.coalesce("created", first_media["creation_timestamp"])
    # An album has its caption in the post, and a single picture in its media item. In a post
    # without a creation time, `title` is written by Facebook or names another user.
    caption = pl.coalesce(pl.when(pl.col("title") != "").then("title"), first_media["title"])
    text = pl.coalesce("labeled_text", pl.when(created.is_not_null()).then(caption))
    labels = rows["label_values"].drop_nulls().explode().struct["label"].drop_nulls().unique()
    is_text = item["label"].is_in(list(filter(_is_text_label, labels)))
    item_texts = {
        "data": pl.coalesce(item["post"], item["comment"].struct["comment"]),
        "label_values": item["value"].filter(is_text),
        "string_list_data": item["value"],
    }
    lists = [
        pl.col(name).list.eval(texts.filter(texts != ""))
        for name, texts in item_texts.items()
        if rows[name].count()
    ]
    date = pl.coalesce("date", pl.col("string_list_data").list.first().struct["timestamp"], created)
    rows = rows.select("author", text=text, date=date, texts=pl.coalesce(*lists, None))
    rows = rows.explode("texts", empty_as_null=True) if lists else rows
    texts = rows.select(pl.coalesce("texts", "text", pl.lit("")).alias("text")).to_series()
    texts = repair_encodings(texts)
    rows = rows.drop("texts").with_columns(
        replace_matching_texts(texts, r"@\[", [(_MENTION, "$1")])
    )
    # Posts have no id, but need one: an export repeats some in several of its files.
    return rows.with_columns(post=append_text_hash(pl.col("date")))


def _is_text_label(label: str) -> bool:
    """Return whether `label` names the message, caption or comment."""
    return bool(_TEXT_LABEL.fullmatch(_repair_encoding(label)))


def repair_encodings(texts: pl.Series) -> pl.Series:
    """Return `texts` with `_repair_encoding` applied to those that need it."""
    indices = texts.str.contains("[\xc2-\xf4][\x80-\xbf]").arg_true()
    return map_rows(texts, indices, _repair_encoding)


def _repair_encoding(text: str) -> str:
    """Undo Meta's escaping of each UTF-8 byte as a separate character."""
    try:
        return text.encode("latin-1").decode()
    except UnicodeError:
        return text  # The file has been repaired already.
