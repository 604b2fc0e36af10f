// Updates of a part of the page, which keep the keyboard focus where it is.

import { fetchResponse } from "./requests.js";

let pendingRequest = null;

/** Replace the elements with these ids by those of the page at `url`, and adopt that address. */
export async function refreshRegions(url, ids) {
  pendingRequest?.abort();
  pendingRequest = new AbortController();
  try {
    const response = await fetchResponse(url, { signal: pendingRequest.signal });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    for (const id of ids) document.getElementById(id).replaceWith(page.getElementById(id));
    history.replaceState(null, "", url);
  } catch (error) {
    // The page at `url` explains any other error.
    if (error.name !== "AbortError") location.assign(url);
  }
}
