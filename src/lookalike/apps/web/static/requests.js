// Requests to the server. Each function rejects with a RequestError that can be shown to the user.

const UNREACHABLE_MESSAGE =
  "The request did not arrive. Check that lookalike is still running, and choose any file again if it has changed or moved.";

/** An error message, and the name of the field that it is about, if any. */
export class RequestError extends Error {
  constructor(message, parameter = "") {
    super(message);
    this.parameter = parameter;
  }
}

/** Return the successful response to a request. An aborted one rejects with an AbortError. */
export async function fetchResponse(url, options = {}) {
  let response;
  try {
    response = await fetch(url, options);
  } catch (error) {
    throw error.name === "AbortError" ? error : new RequestError(UNREACHABLE_MESSAGE);
  }
  if (response.ok) return response;
  const body = await response.json().catch(() => ({ error: response.statusText }));
  throw new RequestError(body.error, body.parameter);
}

/** POST `formData`, and return the JSON response; null if `signal` aborts the upload. */
export function uploadForm(url, formData, signal, onProgress) {
  // Unlike fetch, XMLHttpRequest reports the progress of an upload.
  const request = new XMLHttpRequest();
  return new Promise((resolve, reject) => {
    request.open("POST", url);
    request.responseType = "json";
    request.upload.onprogress = (event) => onProgress(event.loaded, event.total);
    // Once the body has arrived the server starts a job, which only its id can cancel.
    const abortRequest = () => request.abort();
    signal.addEventListener("abort", abortRequest);
    request.upload.onload = () => signal.removeEventListener("abort", abortRequest);
    request.onabort = () => resolve(null);
    request.onerror = () => reject(new RequestError(UNREACHABLE_MESSAGE));
    request.onload = () => {
      const body = request.response ?? { error: request.statusText };
      if (request.status === 200) resolve(body);
      else reject(new RequestError(body.error, body.parameter));
    };
    request.send(formData);
  });
}
