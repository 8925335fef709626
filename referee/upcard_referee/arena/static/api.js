// Calls to the routes under /account/api/.

/** Return the answer's JSON. An error has the server's fields, and the HTTP status as `status`. */
export async function call(route, { method = "GET", body, headers } = {}) {
  const options = { method, body, headers: { "X-Upcard-Page": "1", ...headers } };
  const response = await fetch(`api/${route}`, options).catch(() => {
    throw new Error("The arena does not answer. Check your connection, and try again.");
  });
  const unreadable =
    response.status === 413
      ? "The server in front of the arena refuses an upload this large. Tell the organizer."
      : "The arena is busy. Try again soon.";
  const answer = await response.json().catch(() => ({ error: unreadable }));
  if (answer.error) throw Object.assign(new Error(answer.error), answer, { status: response.status });
  return answer;
}

/** Post files end to end, with their names and sizes in a header. */
export async function postFiles(route, files, limits) {
  if (files.reduce((sum, file) => sum + file.size, 0) > limits.upload_bytes) {
    const largest = files.reduce((a, b) => (b.size > a.size ? b : a));
    throw new Error(
      `The upload is over the limit of ${limits.upload_bytes >> 20} MiB. Its largest file is ${largest.name}. Keep only what the bot needs, and zip it.`,
    );
  }
  if (files.length > 50) throw new Error("That is over 50 files. Send them as one zip.");
  const contents = await Promise.all(files.map((file) => file.arrayBuffer())).catch(() => {
    throw new Error("That cannot be read. If it is a folder, zip it. If it has changed, choose it again.");
  });
  const listed = JSON.stringify(files.map((file, at) => [file.name, contents[at].byteLength]));
  const headers = { "X-Upcard-Files": encodeURIComponent(listed) };
  return call(route, { method: "POST", body: new Blob(contents), headers });
}
