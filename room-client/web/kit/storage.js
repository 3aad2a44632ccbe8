// The tab's storage. A browser that blocks cookies refuses it, and the page must play on.

/** Gives nothing if it is refused. @type {<T>(use: (storage: Storage) => T) => T | undefined} */
export function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return undefined;
  }
}
