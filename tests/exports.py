"""Small synthetic files in the schema of each platform's export."""

import io
import json
import zipfile

import xlsxwriter

PUBLIC = "https://www.w3.org/ns/activitystreams#Public"
CREATED_AT = "Tue Mar 05 09:00:00 +0000 2024"


def build_json_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def build_zip(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in members.items():
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def build_workbook(**sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"strings_to_formulas": False}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return content.getvalue()


def build_x_script(kind, wrapper, *items):
    return f"window.YTD.{kind}.part0 = {json.dumps([{wrapper: item} for item in items], indent=1)}"


def build_tweet(number, text, **fields):
    return {"id_str": str(number), "created_at": CREATED_AT, "full_text": text, **fields}


EDITED = {"editTweetIds": ["99", "100"]}
X_ARCHIVE = {
    "data/account.js": build_x_script(
        "account", "account", {"accountId": "9001", "username": "tern_x"}
    ),
    "data/tweets.js": build_x_script(
        "tweets",
        "tweet",
        build_tweet(70, "Same second &amp; thread &lt;b&gt; &amp;lt;"),
        build_tweet(71, "Tea &amp; a long…"),
        build_tweet(72, "RT @other: secret"),
        build_tweet(73, "secret of the circle"),
        build_tweet(100, "Edited", edit_info={"edit": {"editControlInitial": EDITED}}),
    ),
    "data/tweets-part1.js": build_x_script(
        "tweets",
        "tweet",
        build_tweet(99, "secret draft", edit_info={"initial": EDITED}),
        build_tweet(74, "a = b"),
    ),
    "data/note-tweet.js": build_x_script(
        "note_tweet",
        "noteTweet",
        {"createdAt": "2024-03-05T09:00:00.000Z", "core": {"text": "Tea & a long walk"}},
        {"createdAt": "2024-03-06T09:00:00.000Z", "core": {"text": "secret, since deleted"}},
    ),
    "data/twitter-circle-tweet.js": build_x_script(
        "twitter_circle_tweet", "tweet", build_tweet(73, "secret")
    ),
    **{
        f"data/{name}.js": build_x_script("other", "tweet", build_tweet(1, "secret"))
        for name in ("tweet-headers", "tweetdeck", "direct-messages", "like", "deleted-tweets")
    },
}
X_TEXTS = ["Same second & thread <b> &lt;", "Tea & a long walk", "Edited", "a = b"]

USER = {"id_str": "9001", "screen_name": "tern_x"}
X_V1 = [
    {"limit": {"track": 5}},
    {"id_str": "72", "user": USER, "text": "Cut…", "extended_tweet": {"full_text": "Cut no more"}},
    {"id_str": "73", "user": USER, "text": "secret", "retweeted_status": {"text": "secret"}},
    {"id_str": "74", "user": USER, "full_text": "So &amp; so", "quoted_status": {"text": "secret"}},
    {"id_str": "74", "user": USER, "full_text": "So &amp; so"},
    {"delete": {"status": {"id_str": "5"}}},
]
V2_TWEETS = [
    {"id": "73", "author_id": "9001", "text": "So true", "referenced_tweets": [{"type": "quoted"}]},
    {"id": "74", "author_id": "9001", "text": "Lo…", "note_tweet": {"text": "Long"}},
    {
        "id": "75",
        "author_id": "9001",
        "text": "secret",
        "referenced_tweets": [{"type": "retweeted"}],
    },
]
X_V2 = [
    {"errors": [{"title": "Not Found"}]},
    {"data": V2_TWEETS, "includes": {"tweets": [{"id": "5", "author_id": "8", "text": "secret"}]}},
]


def build_reddit_post(number, author="tern_r", **fields):
    return {"id": f"k{number}", "author": author, "subreddit": "baking", **fields}


REDDIT = [
    build_reddit_post(
        1, body="&gt; secret\n>secret\n\nI did&amp;#x200B;, [see](https://example.org/a_(b))"
    ),
    build_reddit_post(2, body="&gt;!It rises!&lt; in the end", edited=False),
    build_reddit_post(1, title="First loaf", selftext="[removed]", edited=1.5),
    build_reddit_post(3, title="Second", selftext="Better"),
    build_reddit_post(4, body="[deleted]"),
    build_reddit_post(5, "[deleted]", body="secret"),
    build_reddit_post(6, "AutoModerator", body="secret"),
]
CONVOKIT = {
    "utterances.jsonl": build_json_lines(
        {"id": "u1", "speaker": "s01", "conversation_id": "u1", "text": "> Shall we?", "meta": {}},
        {"id": "u2", "speaker": "s02", "conversation_id": "u1", "text": "Yes", "meta": {}},
    ),
    "speakers.json": json.dumps(
        {"s01": {"meta": {"role": "chair", "rooms": [1]}, "vectors": []}, "s02": {"role": "guest"}}
    ),
    "conversations.json": '{"u1": {"text": "secret"}}',
}


def build_mastodon_activity(content, to, cc=(), **fields):
    note = {"type": "Note", "summary": None, "content": content, **fields}
    return {
        "type": "Create",
        "actor": "https://social.example/users/tern",
        "to": to,
        "cc": cc,
        "object": note,
    }


OUTBOX = {
    "orderedItems": [
        build_mastodon_activity(
            '<p>Fog &lt;b&gt;.</p><p>Hi <span><a href="x">@<span>jo</span></a></span><br>bye</p>',
            [PUBLIC],
        ),
        build_mastodon_activity(
            '<p class="quote-inline">RE: <a><span>secret</span></a></p><p>Unlisted</p>',
            ["https://social.example/users/tern/followers"],
            "as:Public",
            summary="Food",
        ),
        build_mastodon_activity("", [PUBLIC])
        | {"type": "Announce", "object": "https://social.example/secret"},
        build_mastodon_activity("<p>secret</p>", ["https://social.example/users/jo"]),
    ]
}

FACEBOOK = {
    "your_facebook_activity/posts/your_posts__check_ins__photos_and_videos_1.json": json.dumps(
        [
            {
                "title": "secret",
                "data": [{"post": "Caf\u00c3\u00a9 time"}, {"update_timestamp": 1}],
            },
            {"title": "secret", "attachments": [{"data": [{"text": "secret"}]}]},
        ]
    ),
    "your_facebook_activity/comments_and_reactions/comments.json": json.dumps(
        {"comments_v2": [{"data": [{"comment": {"comment": "Well done", "author": "secret"}}]}]}
    ),
    "your_facebook_activity/groups/group_posts_and_comments.json": json.dumps(
        {"group_posts_v2": [{"data": [{"post": "For sale"}]}]}
    ),
    "your_facebook_activity/messages/jo/your_posts_1.json": '[{"data": [{"post": "secret"}]}]',
}


def build_bluesky_commit(key, text, operation="create", collection="app.bsky.feed.post"):
    record = (
        {"record": {"text": text, "langs": ["en"], "embed": {"text": "secret"}}} if text else {}
    )
    return {"operation": operation, "collection": collection, "rkey": key, **record}


COMMITS = [
    build_bluesky_commit("1", "secret draft"),
    build_bluesky_commit("2", "secret, since deleted"),
    build_bluesky_commit("1", "Frost today", "update"),
    build_bluesky_commit("2", None, "delete"),
    build_bluesky_commit("1", None, collection="app.bsky.feed.like"),
]
JETSTREAM = [
    {"did": "did:plc:bbb", "kind": "identity", "identity": {}},
    *({"did": "did:plc:aaa", "kind": "commit", "commit": commit} for commit in COMMITS),
]
URI = "at://did:plc:aaa/app.bsky.feed.post/1"
VIEW = {"uri": URI, "author": {"did": "did:plc:aaa"}, "record": {"text": "Frost today"}}
FEED = {
    "feed": [
        {
            "post": VIEW,
            "reason": {"$type": "app.bsky.feed.defs#reasonPin"},
            "reply": {"parent": VIEW},
        },
        {
            "post": {
                "uri": URI + "2",
                "author": {"did": "did:plc:bbb"},
                "record": {"text": "secret"},
            },
            "reason": {"$type": "app.bsky.feed.defs#reasonRepost"},
        },
    ]
}
