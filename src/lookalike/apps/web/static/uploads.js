// Files and directories that are chosen or dropped on the Data page.

import { showError, submitForm } from "./submission.js";

/** Return the [relative path, File] pairs in or under a FileSystemEntry. */
async function listEntryFiles(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return [[entry.fullPath.slice(1), file]];
  }
  const reader = entry.createReader();
  const children = [];
  // Each call returns one batch of entries, and finally an empty one.
  for (;;) {
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!batch.length) return (await Promise.all(children.map(listEntryFiles))).flat();
    children.push(...batch);
  }
}

/** Return the [relative path, File] pairs of a drop. */
async function listDroppedFiles(transfer) {
  // The items are valid only until the first `await`.
  const lists = [...transfer.items]
    .filter((item) => item.kind === "file")
    .map((item) => {
      const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
      return entry?.isDirectory ? listEntryFiles(entry) : [[file.name, file]];
    });
  return (await Promise.all(lists)).flat();
}

/** Submit [relative path, File] pairs as one dataset. */
function uploadFiles(form, files) {
  const formData = new FormData();
  for (const [path, file] of files) formData.append("files", file, path);
  return submitForm(form, formData);
}

/** Attach the listeners of the upload form. The whole page accepts a drop. */
export function initializeUpload(form) {
  for (const button of form.querySelectorAll("[data-opens]")) {
    const input = document.getElementById(button.dataset.opens);
    button.onclick = () => input.click();
    input.onchange = () => {
      uploadFiles(form, [...input.files].map((file) => [file.webkitRelativePath || file.name, file]));
      input.value = ""; // Choosing the same file again must fire another event.
    };
  }
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  document.addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    form.classList.add("dragging");
  });
  document.addEventListener("dragleave", () => form.classList.remove("dragging"));
  document.addEventListener("drop", async (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    form.classList.remove("dragging");
    try {
      await uploadFiles(form, await listDroppedFiles(event.dataTransfer));
    } catch {
      showError(form, new Error("The dropped files could not be read. Choose them instead."));
    }
  });
}
