// Calls to the service. Paths are relative, so the pages also work under a proxy's prefix.
import { caller, signOut } from "./session.js";

const UNREACHABLE = "The service did not answer. Check your connection and try again.";

export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** A template tag that escapes each value: path`rankings/${name}`. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

export async function send(method, url, { json, headers, signal, key = caller()?.key } = {}) {
  const response = await fetch(url, {
    method,
    signal,
    body: json && JSON.stringify(json),
    headers: {
      Authorization: `Bearer ${key}`,
      ...(json && { "Content-Type": "application/json" }),
      ...headers,
    },
    cache: "no-store",
  }).catch((error) => {
    throw signal?.aborted ? error : new ApiError(0, UNREACHABLE);
  });
  if (!response.ok) throw refusal(response.status, await response.json().catch(() => null));
  return response;
}

export const get = async (url, options) => (await send("GET", url, options)).json();

export const post = async (url, options) => (await send("POST", url, options)).json();

/** Send a file as the body. XMLHttpRequest, because fetch does not report an upload's progress. */
export function upload(url, file, onProgress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", url);
    request.responseType = "json";
    request.setRequestHeader("Authorization", `Bearer ${caller().key}`);
    request.setRequestHeader("Content-Type", "application/octet-stream");
    request.upload.onprogress = ({ loaded, total }) => onProgress(total ? loaded / total : 1);
    request.onerror = () => reject(new ApiError(0, UNREACHABLE));
    request.onload = () => {
      const { status, response } = request;
      status < 300 ? resolve(response) : reject(refusal(status, response));
    };
    request.send(file);
  });
}

function refusal(status, problem) {
  if (status === 401 && caller()) signOut();
  return new ApiError(status, problem?.detail ?? `The service answered with status ${status}.`);
}
