"""Progress, cancellation and the queues of jobs."""

import threading

from lookalike.apps.web.jobs import Job, JobRunner
from lookalike.core.events import track_progress

TIMEOUT_SECONDS = 60


def test_long_job_reports_progress_yields_to_small_job_and_stops_when_cancelled(tmp_path):
    has_started, may_continue, reached = threading.Event(), threading.Event(), []

    def count_items():
        with track_progress("Counting", 4) as advance:
            advance(1)
            has_started.set()
            may_continue.wait(TIMEOUT_SECONDS)
            advance(1)
            reached.append("end")

    runner, job, small_job = JobRunner(), Job(tmp_path), Job(tmp_path)
    future = runner.start_job(job, count_items, 10**8, commit=reached.append)
    assert has_started.wait(TIMEOUT_SECONDS)
    runner.start_job(small_job, lambda: "small", 10).result(TIMEOUT_SECONDS)
    assert small_job.value == "small"
    assert job.get_progress() == {"description": "Counting", "done": 1, "total": 4}
    runner.cancel_jobs()
    may_continue.set()
    future.result(TIMEOUT_SECONDS)
    assert (job.state, reached) == ("cancelled", [])


def test_job_that_is_cancelled_after_last_progress_update_commits_nothing(tmp_path):
    job, committed = Job(tmp_path), []
    job.run_work(job.cancel, committed.append)
    assert (job.state, committed) == ("cancelled", [])
