// Calls to the service. Paths are relative, so the pages also work under a proxy's prefix.
import { refusalInWords } from "./messages.js";
import { caller, interrupt } from "./session.js";

const UNREACHABLE = "The service did not answer. Check your connection and try again.";

export class ApiError extends Error {
  /** `problem` is the service's problem document, if it sent one. */
  constructor(status, message, problem) {
    super(message);
    this.status = status;
    this.problem = problem;
  }
}

/** A template tag that escapes each value: path`rankings/${name}`. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/** `url` with those of the `parameters` that have a value. */
export function withQuery(url, parameters) {
  const given = Object.entries(parameters).filter(([, value]) => (value ?? "") !== "");
  return given.length ? `${url}${url.includes("?") ? "&" : "?"}${new URLSearchParams(given)}` : url;
}

/** `undone`, such as "nothing was published", is told to a user whose key is refused. */
export async function send(
  method,
  url,
  { json, body, headers, signal, undone, key = caller()?.key } = {},
) {
  const response = await fetch(url, {
    method,
    signal,
    body: json ? JSON.stringify(json) : body,
    headers: {
      ...credentials(key),
      ...(json && { "Content-Type": "application/json" }),
      ...headers,
    },
    cache: "no-store",
  }).catch((error) => {
    throw signal?.aborted ? error : new ApiError(0, UNREACHABLE);
  });
  if (response.ok) return response;
  throw refusal(response.status, await response.json().catch(() => null), key, undone);
}

export const get = async (url, options) => (await send("GET", url, options)).json();

export const post = async (url, options) => (await send("POST", url, options)).json();

/** Null for what has been deleted, or is another project's. */
export const getIfThere = (url) =>
  get(url).catch((error) => (error.status === 404 ? null : Promise.reject(error)));

/** Every item of a paged list. */
export async function getAll(url) {
  const items = [];
  let cursor;
  do {
    const page = await get(withQuery(url, { limit: 1000, cursor }));
    items.push(...page.items);
    cursor = page.next_cursor;
  } while (cursor);
  return items;
}

/** Send a file as the body. XMLHttpRequest, because fetch does not report an upload's progress. */
export function upload(url, file, onProgress) {
  return new Promise((resolve, reject) => {
    const { key } = caller();
    const request = new XMLHttpRequest();
    request.open("POST", url);
    request.responseType = "json";
    const headers = { ...credentials(key), "Content-Type": "application/octet-stream" };
    Object.entries(headers).forEach((header) => request.setRequestHeader(...header));
    request.upload.onprogress = ({ loaded, total }) => onProgress(total ? loaded / total : 1);
    request.onerror = () => reject(new ApiError(0, UNREACHABLE));
    request.onload = () => {
      const { status, response } = request;
      status < 300
        ? resolve(response)
        : reject(refusal(status, response, key, "nothing was uploaded"));
    };
    request.send(file);
  });
}

function credentials(key) {
  const project = caller()?.project;
  return { Authorization: `Bearer ${key}`, ...(project && { "Featpick-Project": project }) };
}

function refusal(status, problem, key, undone) {
  const message = refusalInWords(status, problem, undone);
  if (status === 401 && key === caller()?.key) interrupt(message);
  return new ApiError(status, message, problem);
}
