// Fetches a file that its server may still be making.

const ACCEPTED = 202;
/** For a 202 whose `Retry-After` is missing, or hidden by CORS. */
const WAIT_DEFAULT_MS = 2000;
/** `Retry-After: 0` must not become a busy loop. */
const WAIT_MIN_MS = 250;
const TIMEOUT_MS = 600_000;

/** The header is a number of seconds, or a date. @type {(retryAfter: string | null, now: number) => number} */
export function waitMsOf(retryAfter, now) {
  const text = retryAfter?.trim() ?? "";
  const asked = /^\d+(\.\d+)?$/.test(text) ? 1000 * Number(text) : Date.parse(text) - now;
  return Number.isNaN(asked) ? WAIT_DEFAULT_MS : Math.max(asked, WAIT_MIN_MS);
}

/** @type {(ms: number, signal: AbortSignal) => Promise<void>} */
function sleep(ms, signal) {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", end);
      resolve();
    };
    const timer = setTimeout(end, ms);
    signal.addEventListener("abort", end);
    if (signal.aborted) end();
  });
}

/**
 * Like `fetch`, but a 202 means "ask again later", and an error's status rejects.
 * @param {string | URL} url
 * @param {{signal?: AbortSignal, timeoutMs?: number, onWait?: (ms: number) => void}} [options] `timeoutMs` is for all the tries together.
 */
export async function fetchAsset(url, { signal, timeoutMs = TIMEOUT_MS, onWait } = {}) {
  const timeout = AbortSignal.timeout(timeoutMs);
  const stop = signal ? AbortSignal.any([signal, timeout]) : timeout;
  for (;;) {
    const response = await fetch(url, { signal: stop }).catch((error) => {
      throw timeout.aborted ? new Error(`${url} was not ready after ${timeoutMs / 1000} s`) : error;
    });
    if (!response.ok) throw new Error(`${url} cannot be loaded: its server answered ${response.status}`);
    if (response.status !== ACCEPTED) return response;

    await response.body?.cancel();
    const waitMs = Math.min(waitMsOf(response.headers.get("retry-after"), Date.now()), timeoutMs);
    onWait?.(waitMs);
    await sleep(waitMs, stop);
  }
}
