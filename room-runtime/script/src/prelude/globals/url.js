// `URL` and `URLSearchParams`. Rust does the parsing, in `urls.rs`.

import { request } from "../engine.js";

/** @typedef {[string, string]} Pair */

const PARTS = ["href", "origin", "protocol", "username", "password", "host", "hostname", "port", "pathname", "search", "hash"];

/** Makes a URL's parameters read and write that URL's query. @type {(parameters: URLSearchParams, url: Record<string, any>) => void} */
let link;

export class URLSearchParams {
  /** @type {Pair[]} */
  #own = [];
  /** @type {Record<string, any> | null} */
  #url = null;

  static {
    link = (parameters, url) => void (parameters.#url = url);
  }

  /** @param {string | Iterable<unknown[]> | Record<string, unknown>} from */
  constructor(from = "") {
    if (typeof from !== "object" || from === null) {
      this.#own = request("parseQuery", { query: String(from).replace(/^\?/, "") });
      return;
    }
    for (const pair of Symbol.iterator in from ? from : Object.entries(from)) {
      if (pair.length !== 2) throw new TypeError("each of URLSearchParams' pairs needs a name and a value");
      this.#own.push([String(pair[0]), String(pair[1])]);
    }
  }

  /** @returns {Pair[]} */
  get #pairs() {
    return this.#url ? request("parseQuery", { query: this.#url.search.slice(1) }) : this.#own;
  }
  set #pairs(pairs) {
    if (this.#url) this.#url.search = request("writeQuery", { pairs });
    else this.#own = pairs;
  }

  get size() {
    return this.#pairs.length;
  }
  /** @type {(name: unknown, value: unknown) => void} */
  append(name, value) {
    const pairs = this.#pairs;
    pairs.push([String(name), String(value)]);
    this.#pairs = pairs;
  }
  /** @type {(name: unknown, value?: unknown) => void} */
  delete(name, value) {
    this.#pairs = this.#pairs.filter((pair) => !matches(pair, name, value));
  }
  /** @param {unknown} name */
  get(name) {
    return this.getAll(name)[0] ?? null;
  }
  /** @param {unknown} name */
  getAll(name) {
    return this.#pairs.filter((pair) => matches(pair, name)).map(([, value]) => value);
  }
  /** @type {(name: unknown, value?: unknown) => boolean} */
  has(name, value) {
    return this.#pairs.some((pair) => matches(pair, name, value));
  }
  /** @type {(name: unknown, value: unknown) => void} */
  set(name, value) {
    const pairs = this.#pairs;
    const first = pairs.findIndex((pair) => matches(pair, name));
    const others = pairs.filter((pair) => !matches(pair, name));
    this.#pairs = others.toSpliced(first < 0 ? others.length : first, 0, [String(name), String(value)]);
  }
  sort() {
    this.#pairs = this.#pairs.toSorted(([a], [b]) => Number(a > b) - Number(a < b));
  }
  /** @type {(visit: (value: string, name: string, parameters: URLSearchParams) => void, self?: unknown) => void} */
  forEach(visit, self) {
    for (const [name, value] of this) visit.call(self, value, name, this);
  }
  keys() {
    return this.#pairs.map(([name]) => name).values();
  }
  values() {
    return this.#pairs.map(([, value]) => value).values();
  }
  entries() {
    return this.#pairs.map(([name, value]) => [name, value]).values();
  }
  [Symbol.iterator]() {
    return this.entries();
  }
  /** @returns {string} */
  toString() {
    return request("writeQuery", { pairs: this.#pairs });
  }
}

/** @type {(pair: Pair, name: unknown, value?: unknown) => boolean} */
const matches = (pair, name, value) => pair[0] === String(name) && (value === undefined || pair[1] === String(value));

/** @type {(text: unknown, base?: unknown) => Record<string, string> | null} */
const parseUrl = (text, base) => request("parseUrl", { text: String(text), base: base === undefined ? base : String(base) });

/** @type {(text: unknown) => never} */
function refuse(text) {
  throw new TypeError(`Invalid URL: ${text}`);
}

export class URL {
  #parts;
  #parameters = new URLSearchParams([]);

  static {
    for (const part of PARTS) {
      Object.defineProperty(this.prototype, part, {
        enumerable: true,
        configurable: true,
        /** @this {URL} */
        get() {
          return this.#parts[part];
        },
        /** @type {(this: URL, value: unknown) => void} */
        set(value) {
          if (part === "href") this.#parts = parseUrl(value) ?? refuse(value);
          else this.#parts = request("editUrl", { href: this.#parts.href, part, value: String(value) });
        },
      });
    }
  }

  /** @type {(text: unknown, base?: unknown) => boolean} */
  static canParse(text, base) {
    return parseUrl(text, base) !== null;
  }
  /** @type {(text: unknown, base?: unknown) => URL | null} */
  static parse(text, base) {
    return URL.canParse(text, base) ? new URL(text, base) : null;
  }

  /**
   * @param {unknown} text
   * @param {unknown} [base]
   */
  constructor(text, base) {
    this.#parts = parseUrl(text, base) ?? refuse(text);
    link(this.#parameters, this);
  }
  get searchParams() {
    return this.#parameters;
  }
  toString() {
    return this.#parts.href;
  }
  toJSON() {
    return this.#parts.href;
  }
}
