"""Every word that must not be read is `secret` in these exports."""

import json
import tarfile

import exports
import pytest
import zstandard
from exports import build_json_lines, build_zip

from lookalike import LookalikeError, read_corpus
from lookalike.text.cleaning import clean_documents


def read_texts(source, **options):
    corpus = read_corpus(source, **options)
    texts = {author: [] for author in corpus.authors["author"]}
    for author, text in zip(
        corpus.documents["author"], clean_documents(corpus.documents["text"]), strict=True
    ):
        texts[author].append(text)
    return texts


def test_x_archive_reader_returns_public_tweets(write_file, write_directory):
    expected = {"9001": exports.X_TEXTS}
    extracted = write_directory("extracted", exports.X_ARCHIVE)
    for source in (extracted, extracted / "data" / "tweets.js", f"{extracted}/data/*.js"):
        assert read_texts(source) == expected
    assert read_texts(extracted, author_column="username") == {"tern_x": exports.X_TEXTS}
    with pytest.raises(LookalikeError, match=r"not tweets\.js"):
        read_corpus(extracted / "data" / "direct-messages.js")


def test_x_archive_reader_reads_directory_of_archives(write_directory):
    old = {
        "account.js": exports.build_x_script("account", "account", {"accountId": "7"}),
        "tweet.js": f"window.YTD.tweet.part0 = {json.dumps([exports.build_tweet(1, 'Old')])}",
    }
    without_tweets = {
        "data/account.js": exports.build_x_script("account", "account", {"accountId": "8"})
    }
    archives = {
        "a.zip": exports.X_ARCHIVE,
        "again.zip": exports.X_ARCHIVE,
        "b.zip": old,
        "c.zip": without_tweets,
    }
    study = write_directory(
        "study", {name: build_zip(members) for name, members in archives.items()}
    )
    assert read_texts(study) == {"9001": exports.X_TEXTS, "7": ["Old"], "8": []}


def test_read_corpus_reads_several_exports_in_one_zip(write_file):
    members = {f"{who}/{name}": text for who in "ab" for name, text in exports.FACEBOOK.items()}
    expected = ["Well done", "For sale", "Café time"]
    assert read_texts(write_file("both.zip", build_zip(members))) == dict.fromkeys("ab", expected)


def test_x_api_reader_parses_version_1(write_file):
    path = write_file("tweets.json", build_json_lines(*exports.X_V1))
    assert read_texts(path) == {"9001": ["Cut no more", "So & so"]}
    assert list(read_texts(path, author_column="user.screen_name")) == ["tern_x"]


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(build_json_lines(*exports.X_V2), id="pages"),
        pytest.param(build_json_lines(*exports.X_V2).rstrip(), id="no last line end"),
        pytest.param(build_json_lines(*exports.V2_TWEETS), id="flat"),
        pytest.param(
            build_json_lines(*({"data": item} for item in exports.V2_TWEETS)), id="stream"
        ),
        pytest.param(build_json_lines({"data": exports.V2_TWEETS[0]}, *exports.X_V2), id="mixed"),
        pytest.param(json.dumps(exports.X_V2[1], indent=1), id="one response"),
    ],
)
def test_x_api_reader_parses_version_2(write_file, content):
    assert read_texts(write_file("tweets.jsonl", content)) == {"9001": ["So true", "Long"]}


def test_reddit_reader_filters_compressed_dump(write_file, user_log):
    window = zstandard.ZstdCompressionParameters(window_log=31)
    compressor = zstandard.ZstdCompressor(compression_params=window).compressobj()
    path = write_file(
        "dumps/RC_2020-01.zst",
        compressor.compress(build_json_lines(*exports.REDDIT).encode()) + compressor.flush(),
    )
    expected = ["I did, see", "It rises in the end", "First loaf", "Second\n\nBetter"]
    assert read_texts(path.parent) == {"tern_r": expected}
    assert "deleted accounts or bots: 2; deleted or removed posts: 1" in user_log.text
    assert set(read_corpus(path, by="subreddit").documents["subreddit"]) == {"baking"}


def test_convokit_reader_returns_posts_and_labels(write_file, write_directory):
    extracted = write_directory("talks", exports.CONVOKIT)
    for source in (
        extracted,
        extracted / "utterances.jsonl",
        write_file("t.zip", build_zip(exports.CONVOKIT)),
    ):
        assert read_texts(source) == {"s01": ["> Shall we?"], "s02": ["Yes"]}
        assert read_corpus(source).labels.rows() == [("s01", "chair"), ("s02", "guest")]


def test_convokit_reader_applies_reddit_filters_to_old_schema(write_directory):
    fields = {"root": "u1", "meta": {"subreddit": "baking"}, "text": "&gt; secret\n\nMine"}
    content = build_json_lines(
        {"id": "1", "user": "a", **fields}, {"id": "2", "user": "[deleted]", **fields}
    )
    assert read_texts(write_directory("reddit", {"utterances.jsonl": content})) == {"a": ["Mine"]}


def test_mastodon_reader_returns_public_posts(write_file, write_directory, tmp_path):
    members = {"outbox.json": json.dumps(exports.OUTBOX), "likes.json": '{"text": "secret"}'}
    extracted = write_directory("tern", members)
    with tarfile.open(tmp_path / "tern.tar.gz", "w:gz") as archive:
        archive.add(extracted, ".")
    archives = (write_file("tern.zip", build_zip(members)), tmp_path / "tern.tar.gz")
    for source in (extracted, extracted / "outbox.json", *archives):
        assert list(read_texts(source).values()) == [["Fog <b>.\nHi @jo\nbye", "Food\nUnlisted"]]


def test_facebook_reader_returns_posts_and_comments(write_file, write_directory):
    expected = ["Well done", "For sale", "Café time"]
    extracted = write_directory("study/p01", exports.FACEBOOK)
    older = {name.partition("/")[2]: text for name, text in exports.FACEBOOK.items()}
    write_directory("study/p02", older)
    write_file("study/p03.zip", build_zip(exports.FACEBOOK))
    assert read_texts(extracted.parent) == dict.fromkeys(["p03", "p01", "p02"], expected)
    assert read_texts(extracted / next(iter(exports.FACEBOOK))) == {"p01": ["Café time"]}
    with pytest.raises(LookalikeError, match=r"in HTML.*JSON"):
        read_corpus(write_file("p04.zip", build_zip({"posts/your_posts_1.html": "<p>"})))


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(build_json_lines(*exports.JETSTREAM), id="Jetstream"),
        pytest.param(
            build_json_lines(
                *(
                    {"$type": "message", "payload": {"did": "did:plc:aaa", **item}}
                    for item in exports.COMMITS
                )
            ),
            id="payloads",
        ),
        pytest.param(
            build_json_lines({"records": [{"uri": exports.URI, "value": {"text": "Frost today"}}]}),
            id="records",
        ),
        pytest.param(json.dumps(exports.FEED, indent=1), id="feed"),
        pytest.param(json.dumps(exports.FEED["feed"]), id="items of a feed"),
        pytest.param(json.dumps({"posts": [exports.VIEW]}), id="search"),
    ],
)
def test_bluesky_reader_parses_each_layout(write_file, content):
    assert read_texts(write_file("sky.json", content)) == {"did:plc:aaa": ["Frost today"]}


def test_x_archive_reader_includes_community_posts(write_file):
    posts = exports.build_x_script(
        "community_tweet", "tweet", exports.build_tweet(500, "To the club")
    )
    path = write_file(
        "x.zip", exports.build_zip(exports.X_ARCHIVE | {"data/community-tweet.js": posts})
    )
    assert list(read_texts(path).values()) == [["To the club", *exports.X_TEXTS]]


def test_x_api_reader_keeps_last_edit(write_file):
    versions = [
        {"id": ids[-1], "author_id": "9", "text": text, "edit_history_tweet_ids": ids}
        for text, ids in (("draft", ["1"]), ("final", ["1", "2"]))
    ]
    path = write_file("stream.jsonl", exports.build_json_lines(*versions))
    assert read_corpus(path).documents.rows() == [("9", "final")]


def test_facebook_reader_deduplicates_zip_and_extracted_copy(write_file, write_directory):
    posts = [{"timestamp": time, "data": [{"post": "Hi @[12:2048:Jo]"}]} for time in (1, 2)]
    name = "this_profile's_activity_across_facebook/posts/profile_posts_1.json"
    write_directory("study/p1", {name: json.dumps(posts)})
    study = write_file("study/p1.zip", exports.build_zip({name: json.dumps(posts)})).parent
    assert read_corpus(study).documents.rows() == [("p1", "Hi Jo")] * 2


def test_reddit_reader_keeps_title_with_quote_prefix(write_file):
    post = exports.build_reddit_post(1, title="&gt;9000 loaves", selftext="&gt; secret")
    assert (
        read_corpus(write_file("RS.jsonl", exports.build_json_lines(post))).documents["text"][0]
        == "&gt;9000 loaves"
    )
