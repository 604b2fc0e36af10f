"""Reddit, Instagram, YouTube and survey exports. Every word that must not be read is `secret`."""

import json

import exports
import pytest
from exports import build_json_lines, build_zip

from lookalike import LookalikeError, read_corpus

TIME, DATE = 1709629200, "2024-03-05T09:00:00Z"
REDDIT = {
    "comments.csv": "id,permalink,date,ip,subreddit,body\n"
    'c1,/c1,2024-03-05 09:00:00 UTC,,tea,"> secret\nsecret\n\nMine"\n',
    "posts.csv": "id,permalink,date,ip,subreddit,title,body\n"
    "p1,/p1,2024-03-05 09:00:00 UTC,,tea,Pots,[removed]\n",
    "drafts.csv": "id,author,body\nd1,ann,secret\n",
    "chat_history.csv": "username,message\nbo,secret\n",
}
MEDIA = {"creation_timestamp": TIME, "title": "Caf\u00c3\u00a9"}
COMMENT = {"Yorum": {"value": "Nice"}, "Sahibi": {"value": "secret"}, "Saat": {"timestamp": TIME}}
INSTAGRAM = {
    "comments/post_comments_1.json": [{"string_map_data": COMMENT}],
    "media/posts_1.json": [
        {"media": [MEDIA]},
        MEDIA | {"title": "Album", "media": [{"title": ""}]},
    ],
    "messages/inbox/bo/posts_1.json": [{"media": [MEDIA | {"title": "secret"}]}],
    "threads/threads_and_replies.json": {
        "text_post_app_text_posts": [{"media": [MEDIA | {"title": "Thread"}]}]
    },
}


def test_reddit_export_reader_opens_only_posts(write_file, write_directory, read_rows):
    directory = write_directory("ann", REDDIT)
    archive = write_file("ann.zip", build_zip({f"x/{n}": text for n, text in REDDIT.items()}))
    for source in (directory, archive, sorted(directory.iterdir())):
        assert read_rows(source, by="date") == [("ann", "Mine", DATE), ("ann", "Pots", DATE)]


def test_instagram_reader_returns_captions_comments_and_threads(write_file, read_rows):
    members = {f"your_instagram_activity/{n}": json.dumps(item) for n, item in INSTAGRAM.items()}
    expected = [("ann", text, DATE) for text in ("Nice", "Café", "Album", "Thread")]
    assert read_rows(write_file("ann.zip", build_zip(members)), by="date") == expected


def test_facebook_reader_reads_posts_on_other_profiles_once(write_directory, read_rows):
    def build_post(text):
        fields = [{"label": "Mensaje", "value": text}, {"label": "Dialecto", "value": "secret"}]
        return {"timestamp": TIME, "label_values": fields}

    members = {
        "posts/posts_on_other_pages_and_profiles.json": json.dumps([*map(build_post, "AB")]),
        "posts/your_posts_1.json": json.dumps([{"timestamp": TIME, "data": [{"post": "B"}]}]),
    }
    assert read_rows(write_directory("ann", members)) == [("ann", "A"), ("ann", "B")]


def test_youtube_reader_returns_comments(write_directory, read_rows):
    video = {"id": "v", "extractor": "youtube", "description": "secret", "formats": [{"id": 1}]}
    comment = {"id": "c", "author": "@a", "author_id": "UC1", "text": "Hi", "timestamp": TIME}
    members = {"a.info.json": json.dumps(video | {"comments": [comment]})}
    directory = write_directory("videos", members | {"b.info.json": json.dumps(video)})
    assert read_rows(directory, by="date") == [("UC1", "Hi", DATE)]
    assert read_rows(directory, author_column="author") == [("@a", "Hi")]


def test_qualtrics_reader_accepts_legacy_header(write_file, read_rows):
    path = write_file(
        "survey.csv",
        "V1,V3,V7,V9,Q2\nResponseID,Name,Status,EndDate,Your day\n"
        "R_1,Ann,0,2024-03-05 09:00:00,Fine\nR_2,Bo,1,2024-03-05 09:00:00,secret\n",
    )
    assert read_rows(path, text_column="5", by="date") == [("R_1", "Fine", DATE)]
    with pytest.raises(LookalikeError, match="columns are 1 'V1', 5 'Q2'"):
        read_corpus(path)


@pytest.mark.parametrize(
    "record",
    [
        {"id": "1", "author_id": "7", "text": "Hi", "created_at": "2024-03-05T10:00:00.123+01:00"},
        {"id_str": "1", "user": exports.USER, "text": "Hi", "created_at": exports.CREATED_AT},
        exports.build_reddit_post(1, body="Hi", created_utc=float(TIME)),
        {
            "speaker": "a",
            "conversation_id": "1",
            "meta": {},
            "text": "Hi",
            "timestamp": TIME * 1000,
        },
        exports.VIEW | {"record": {"text": "Hi", "createdAt": DATE}},
        {"orderedItems": [exports.build_mastodon_activity("Hi", exports.PUBLIC, published=DATE)]},
    ],
    ids=["X v2", "X v1.1", "Reddit", "ConvoKit", "Bluesky", "Mastodon"],
)
def test_platform_readers_supply_utc_dates(write_file, record):
    path = write_file("posts.jsonl", build_json_lines(record))
    assert read_corpus(path, by="date").documents["date"].to_list() == [DATE]
    assert read_corpus(path).documents.columns == ["author", "text"]


def test_blog_reader_supplies_dates(write_directory, read_rows):
    content = "<date>05,marzo,2004</date><post>A</post><date>,,</date><post>B</post>"
    directory = write_directory("blogs", {"1.male.20.Arts.Leo.xml": content})
    assert read_rows(directory, by="date") == [("1", "A", "2004-03-05T00:00:00Z"), ("1", "B", None)]


def test_qualtrics_reader_accepts_reordered_legacy_columns(write_file, read_rows):
    path = write_file(
        "survey.csv", "Q2,V7,V1\nYour day,Status,ResponseID\nFine,0,R_1\nsecret,1,R_2\n"
    )
    assert read_rows(path, text_column="Q2") == [("R_1", "Fine")]
