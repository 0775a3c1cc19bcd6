// Requests. The token is kept in the open tabs alone; a cookie would be sent to every other port of the host too.

export class SignedOut extends Error {}
export class Unreachable extends Error {}

export const token = () => sessionStorage.getItem("token") ?? "";
export const keepToken = (value) => sessionStorage.setItem("token", value);

export const search = (query) => new URLSearchParams(Object.entries(query).filter(([, value]) => value != null));

export async function request(path, query = {}, options = {}) {
  const headers = { Authorization: `Bearer ${encodeURIComponent(token())}` };
  const response = await fetch(`api/${path}?${search(query)}`, { headers, ...options }).catch((error) => {
    throw error.name === "AbortError" ? error : new Unreachable("The viewer is not answering.");
  });
  if (response.status === 401) throw new SignedOut("The token was refused.");
  if (!response.ok) {
    const unexplained = { error: `The viewer failed with status ${response.status}. Its log has the details.` };
    throw new Error((await response.json().catch(() => unexplained)).error);
  }
  return response;
}

export const read = async (path, query, signal) => (await request(path, query, { signal })).json();

export const post = async (path, query, signal) => (await request(path, query, { signal, method: "POST" })).json();

/** For `catch`: the message of a refusal. A failure that is not about what was asked is thrown on. */
export function refusal(error) {
  if (error instanceof Unreachable || error instanceof SignedOut || error.name === "AbortError") throw error;
  return error.message;
}

/** Runs `work` one call at a time. Of the calls made meanwhile, only the last is run. */
export function latestOnly(work) {
  let waiting = null;
  let busy = false;
  return async (...values) => {
    waiting = values;
    if (busy) return;
    busy = true;
    try {
      while (waiting) {
        const next = waiting;
        waiting = null;
        await work(...next);
      }
    } finally {
      busy = false;
    }
  };
}

export const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
