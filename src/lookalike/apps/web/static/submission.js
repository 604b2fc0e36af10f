// Submission of a form as a job. The page and its inputs stay as they are unless the job succeeds.

import { JobRow, waitForJob } from "./jobs.js";
import { RequestError, uploadForm } from "./requests.js";

const limits = document.getElementById("jobs").dataset;

/** Send `formData` to the form's action, show the job's progress, and open its result. */
export async function submitForm(form, formData) {
  if (form.ariaBusy === "true") return;
  clearError(form);
  form.ariaBusy = "true";
  const row = new JobRow();
  try {
    const reply = await sendForm(form, formData, row);
    const outcome = reply?.job ? await waitForJob(reply.job, row) : reply;
    if (!outcome || outcome.state === "cancelled") return row.showEnding();
    if (outcome.state === "failed") throw new RequestError(outcome.error, outcome.parameter);
    row.remove();
    location.assign(outcome.url);
  } catch (error) {
    row.remove();
    showError(form, error);
  } finally {
    form.ariaBusy = "false";
  }
}

/** Show an error in `form`, and mark the field that it is about. */
export function showError(form, error) {
  const alert = form.querySelector("[role=alert]");
  Object.assign(alert, { textContent: error.message, hidden: false });
  for (const label of form.querySelectorAll("details :is(label, legend)")) {
    if (error.message.includes(`“${label.textContent.trim()}”`)) label.closest("details").open = true;
  }
  const name = CSS.escape(error.parameter ?? "");
  form.querySelector(`[name="${name}"]`)?.closest(".field")?.classList.add("invalid");
  alert.focus();
}

/** Undo `showError`. */
function clearError(form) {
  form.querySelector("[role=alert]").hidden = true;
  for (const field of form.querySelectorAll(".invalid")) field.classList.remove("invalid");
}

/** Upload `formData`, and return the reply; null if it was cancelled. */
async function sendForm(form, formData, row) {
  const files = [...formData.values()].filter((value) => value instanceof File);
  const byteCount = files.reduce((sum, file) => sum + file.size, 0);
  if (byteCount > Number(limits.maxBytes)) throw new RequestError(limits.tooLargeMessage);
  if (files.length > Number(limits.maxFiles)) throw new RequestError(limits.tooManyMessage);
  const showProgress = (done, total) => row.showProgress("Sending", done, total);
  showProgress(0, null);
  // A job survives a reload, but an upload does not.
  const warnBeforeUnload = (event) => event.preventDefault();
  addEventListener("beforeunload", warnBeforeUnload);
  try {
    return await uploadForm(form.getAttribute("action"), formData, row.signal, showProgress);
  } finally {
    removeEventListener("beforeunload", warnBeforeUnload);
  }
}
