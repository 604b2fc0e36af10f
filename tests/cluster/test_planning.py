"""A file's partitions contain exactly its rows. Worker tasks run in this process."""

import contextvars
import gzip
import json

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lookalike import LookalikeError
from lookalike.cluster.planning import plan_tasks
from lookalike.core.events import EventSink, install_sink
from lookalike.io.options import ReadOptions
from lookalike.io.partitioning import ByteRangePartition, InputPartition, StagedPartition
from lookalike.io.reader import read_rows
from lookalike.io.sources import find_sources
from lookalike.io.statistics import ReadStatistics

TEXTS = ["plain café", 'a "quoted" word', "two\nlines, b,c\n", "RT @x: a repost", '"', ""]
POSTS = pl.DataFrame({"author": [f"a{n % 7}" for n in range(300)], "text": TEXTS * 50})
CSV = POSTS.write_csv()
REDDIT = POSTS.rename({"text": "body"}).with_columns(subreddit=pl.lit("tea")).write_ndjson()
PLAIN = POSTS.filter(text=TEXTS[0]).sample(300, with_replacement=True, seed=0)


def plan_partitions(path, size, directory):
    def map_in_process(function, items):
        return list(map(function, items))

    return [
        s
        for task in plan_tasks([str(path)], ReadOptions(), map_in_process, directory, size).tasks
        for s in task
    ]


def read_sources(sources):
    """Read each source by itself, as a worker would."""
    rows, skipped = [], ReadStatistics().skipped
    for source in sources:
        statistics = ReadStatistics()
        frames = read_rows([source], ReadOptions(), statistics)
        rows += [row for frame in frames for row in frame.select("author", "text").rows()]
        skipped += statistics.skipped
    return rows, skipped


def read_unsplit(path):
    return read_sources(find_sources(path, ReadOptions(), ReadStatistics()))


FILES = {
    "quoted line breaks.csv": (CSV.encode(), ByteRangePartition),
    "no last line end.csv": (CSV.rstrip().encode(), ByteRangePartition),
    "from excel.csv": (
        POSTS.write_csv(separator=";", quote_style="always", line_terminator="\r\n").encode(
            "utf-8-sig"
        ),
        ByteRangePartition,
    ),
    "title above.csv": (f"My posts\n\n{CSV}".encode("cp1252"), ByteRangePartition),
    "without quotes.tsv": (PLAIN.write_csv(separator="\t").encode(), ByteRangePartition),
    "table.jsonl": (POSTS.write_ndjson().encode(), ByteRangePartition),
    "reddit.jsonl": (REDDIT.encode(), ByteRangePartition),
    "bare quote.csv": (f'{CSV}a1,a 5" nail\n{CSV[12:]}'.encode(), StagedPartition),
    "with quotes.tsv": (POSTS.write_csv(separator="\t").encode(), StagedPartition),
    "utf-16.csv": (CSV.encode("utf-16"), StagedPartition),
    "old mac.csv": (POSTS.write_csv(line_terminator="\r").encode(), StagedPartition),
    "array.json": (json.dumps(POSTS.to_dicts(), indent=1).encode(), StagedPartition),
    "packed.jsonl.gz": (gzip.compress(REDDIT.encode(), 0), StagedPartition),
}


@pytest.mark.parametrize("name", FILES)
def test_plan_tasks_preserves_rows(name, tmp_path):
    content, partition_type = FILES[name]
    (path := tmp_path / name).write_bytes(content)
    partitions = plan_partitions(path, 400, tmp_path)
    assert {type(partition) for partition in partitions} == {partition_type}
    assert len(partitions) > 5 or partition_type is StagedPartition
    assert read_sources(partitions) == read_unsplit(path)


def test_plan_tasks_splits_parquet_by_rows(tmp_path):
    POSTS.write_parquet(path := tmp_path / "posts.parquet", row_group_size=40)
    partitions = plan_partitions(path, 3000, tmp_path)
    assert len(partitions) > 2
    assert all(partition.row_range for partition in partitions)
    assert read_sources(partitions) == read_unsplit(path)


def test_plan_tasks_splits_directory_by_files(tmp_path):
    for number in range(9):
        (tmp_path / f"p{number}.txt").write_text(f"Essay number {number}.")
    partitions = plan_partitions(tmp_path, 50, tmp_path)
    assert [(type(partition), len(partition.paths)) for partition in partitions] == [
        (InputPartition, 3)
    ] * 3
    assert read_sources(partitions) == read_unsplit(tmp_path)


@settings(
    derandomize=True,
    max_examples=30,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(st.text('a,"\n é', max_size=40), min_size=1, max_size=20), st.integers(40, 90))
def test_plan_tasks_never_splits_a_cell(tmp_path, texts, size):
    posts = pl.DataFrame({"author": [f"é{n}" for n in range(len(texts))], "text": texts})
    posts.write_csv(path := tmp_path / "posts.csv")
    assert read_sources(plan_partitions(path, size, tmp_path))[0] == posts.rows()


def test_partition_error_reports_row_number_in_file(tmp_path):
    (path := tmp_path / "posts.csv").write_text(f"{CSV}a1,one,too many\n")
    with pytest.raises(LookalikeError, match="row 302: 3 cells"):
        read_sources(plan_partitions(path, 400, tmp_path))


@pytest.mark.parametrize("line_index", range(8, 20))
def test_partition_rejects_invalid_json_line_at_boundary(line_index, tmp_path):
    lines = PLAIN.head(30).write_ndjson().splitlines()
    lines[line_index] = lines[line_index][:-2]
    (path := tmp_path / "posts.jsonl").write_text("\n".join(lines))
    with pytest.raises(LookalikeError, match=f"line {line_index + 1}: this is not valid JSON"):
        read_sources(plan_partitions(path, 200, tmp_path))


def test_stage_source_rejects_inaccessible_directory(tmp_path):
    (path := tmp_path / "posts.csv").write_text(CSV, "utf-16")
    with pytest.raises(LookalikeError, match="Set TMPDIR"):
        plan_partitions(path, 400, tmp_path / "elsewhere")


def test_plan_tasks_formats_parameters_like_client_sink(tmp_path):
    class FlagSink(EventSink):
        def format_parameter(self, name, value=None):
            return f"--{name}"

    def map_in_new_context(function, items):
        return [contextvars.Context().run(function, item) for item in items]

    (path := tmp_path / "posts.csv").write_text(CSV, "utf-8")
    with install_sink(FlagSink()), pytest.raises(LookalikeError, match="Set --encoding to"):
        plan_tasks([str(path)], ReadOptions(encoding="none"), map_in_new_context, tmp_path, 400)
