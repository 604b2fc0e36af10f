// The bar at the bottom of the page, with the progress and the Cancel button of each job.

import { fetchResponse } from "./requests.js";

const jobBar = document.getElementById("jobs");
const CANCELLED_MESSAGE = "Cancelled. Your earlier results are unchanged.";

/** One row of the bar. Its `signal` aborts when the user cancels. */
export class JobRow {
  #element = document.getElementById("job-template").content.firstElementChild.cloneNode(true);
  #text = this.#element.querySelector(".job-text");
  #progress = this.#element.querySelector("progress");
  #button = this.#element.querySelector("button");
  #controller = new AbortController();

  constructor() {
    for (const row of jobBar.querySelectorAll(".ended")) row.remove();
    this.#button.onclick = () => this.#controller.abort();
    jobBar.append(this.#element);
  }

  get signal() {
    return this.#controller.signal;
  }

  /** Show `text` beside a bar, which is indeterminate without a `total`. */
  showProgress(text, done, total) {
    if (this.#text.textContent !== text) this.#text.textContent = text;
    if (total) this.#progress.value = done / total;
    else this.#progress.removeAttribute("value");
  }

  /** Replace the bar by `text` and, if given, a link to `url`, until the user closes the row. */
  showEnding(text = CANCELLED_MESSAGE, url = null) {
    this.#element.classList.add("ended");
    this.#text.textContent = text;
    this.#progress.remove();
    if (url) Object.assign(this.#element.querySelector("a"), { href: url, hidden: false });
    this.#button.textContent = "Close";
    this.#button.onclick = () => this.remove();
  }

  remove() {
    this.#element.remove();
  }
}

/** Show the progress of a job in `row`, and return its final state. */
export async function waitForJob(jobId, row) {
  const url = `/jobs/${jobId}`;
  for (;;) {
    if (row.signal.aborted) await fetchResponse(url, { method: "DELETE" });
    // The server delays its response while the job runs.
    const job = await (await fetchResponse(url)).json();
    if (job.state !== "running") return job;
    const { description, done, total } = job.progress;
    row.showProgress(`${job.title} · ${description}`, done, total);
  }
}

/** Follow the jobs that were already running when the page loaded. */
export function resumeJobs() {
  jobBar.dataset.running.split(" ").filter(Boolean).forEach(async (jobId) => {
    const row = new JobRow();
    try {
      const job = await waitForJob(jobId, row);
      if (job.state === "done") row.showEnding(`${job.title} · Finished`, job.url);
      else if (job.state === "failed") row.showEnding(`${job.title} · ${job.error}`);
      else row.showEnding();
    } catch (error) {
      row.showEnding(error.message);
    }
  });
}
