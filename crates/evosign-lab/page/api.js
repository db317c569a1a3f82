// Talks to the server, and turns files and text into what it takes.

/** A request got no answer, so it may or may not have arrived. */
export class Unreachable extends Error {
  constructor() {
    super("the lab does not answer: is `evosign lab` still running?");
  }
}

/** @param {string} path @param {object} body @returns {Promise<any>} */
export async function post(path, body) {
  const lost = () => Promise.reject(new Unreachable());
  const response = await fetch(`/${path}${location.search}`, { method: "POST", body: JSON.stringify(body) }).catch(lost);
  if (response.status >= 500) throw new Unreachable();
  if (!response.ok) throw new Error(await response.text());
  return response.json().catch(lost);
}

/** @param {File} file @returns {Promise<Upload>} */
export async function uploadOfFile(file) {
  if (file.size > 128 << 20) throw new Error(`${file.name} is larger than the limit of 128 MiB`);
  const contents = await file.arrayBuffer().catch(() => Promise.reject(new Error(`cannot read ${file.name}`)));
  return uploadOf(new Uint8Array(contents), file.name);
}

/** @param {Uint8Array | string} contents Text is sent as UTF-8. @param {string} name @returns {Upload} */
export function uploadOf(contents, name) {
  const bytes = typeof contents === "string" ? new TextEncoder().encode(contents) : contents;
  // A multiple of three, so that the pieces join without padding between them.
  const pieceLength = 3 << 12;
  let base64 = "";
  for (let at = 0; at < bytes.length; at += pieceLength) base64 += btoa(String.fromCharCode(...bytes.subarray(at, at + pieceLength)));
  return { name, base64 };
}
