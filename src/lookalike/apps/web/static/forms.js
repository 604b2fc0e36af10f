// The behavior that all forms share: submission, conditional fields, and the choice of a dataset.

import { refreshRegions } from "./regions.js";
import { submitForm } from "./submission.js";

/** Hide each field whose controlling field is hidden or has none of its `data-values`. */
function updateConditionalFields() {
  for (const field of document.querySelectorAll("[data-depends-on]")) {
    const control = document.getElementById(`field-${field.dataset.dependsOn}`);
    const hasValue = field.dataset.values.split(" ").includes(control.value);
    field.hidden = !hasValue || control.closest(".field").hidden;
  }
}

/** Replace the fields that depend on the dataset in `select`. */
async function changeDataset(select) {
  const url = new URL(location);
  url.searchParams.set(select.name, select.value);
  url.searchParams.delete("result");
  const region = document.getElementById(select.dataset.refreshes);
  region.inert = true;
  await refreshRegions(url, [region.id]);
  updateConditionalFields();
}

/** Attach the listeners of every form on the page. */
export function initializeForms() {
  document.addEventListener("submit", (event) => {
    const form = event.target;
    event.preventDefault();
    // The fields named "method" and "dataset" shadow the form's properties of those names.
    if (!form.matches("[method=post]") || form.querySelector("[inert]")) return;
    const question = form.getAttribute("data-confirm");
    if (question && !confirm(question)) return;
    submitForm(form, new FormData(form, event.submitter));
  });
  document.addEventListener("change", ({ target }) => {
    if (target.dataset.refreshes) changeDataset(target);
    // A chosen labels table would otherwise be lost by following a link.
    else if (target.name === "labels_file") target.form.requestSubmit();
    else updateConditionalFields();
  });
  document.addEventListener("keydown", (event) => {
    const isShortcut = event.key === "Enter" && (event.ctrlKey || event.metaKey);
    if (isShortcut && event.target.matches("textarea")) event.target.form.requestSubmit();
  });
  updateConditionalFields();
}
