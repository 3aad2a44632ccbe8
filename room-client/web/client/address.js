// Where the edge is, and who the player is.

/**
 * @typedef {object} Access
 * @property {string | URL} [url] The edge's `playUrl`. By default, the edge that served this module, or else the page's folder.
 * @property {string} [player] A name, where the edge lets anonymous players in.
 * @property {string | (() => string | Promise<string>)} [token] A join token, or a function that is asked for one before each connection.
 */

/** A route of the edge, under any path prefix. @type {(access: Access, route: string) => URL} */
export function routeOf(access, route) {
  if (!access.player && !access.token) throw new TypeError("give `player` or `token`");
  return openRouteOf(access, route);
}

/** The same, for a route that may be asked without a name. @type {(access: Access, route: string) => URL} */
export function openRouteOf({ url, player, token }, route) {
  const page = globalThis.location && new URL(".", globalThis.location.href);
  const servingEdge = /^(https?:.*\/)v1\/client\/address\.js$/.exec(import.meta.url)?.[1];
  const edge = url ?? servingEdge ?? page;
  if (!edge) throw new TypeError("give `url`, the edge's playUrl");
  const base = new URL(String(edge).replace(/^ws(s?):/, "http$1:"), page);
  if (!/^https?:$/.test(base.protocol)) throw new TypeError(`\`${edge}\` is not an http:// or https:// URL`);
  const address = new URL(`${base.pathname.replace(/\/$/, "")}/${route}`, base.origin);
  if (player && !token) address.searchParams.set("player", player);
  return address;
}

/** @type {(access: Access) => Promise<string | undefined>} */
export const tokenOf = async ({ token }) => (typeof token === "function" ? token() : token);
