// Who is using the page: the token, the sign-in form and the role.

import { button, byId, closeDialog, node, update } from "./dom.js";

/** @import { Edge, Role } from "./answers" */

const TOKEN_KEY = "adminToken";
/** @type {Role[]} Each may do all that the ones before it may. */
const ROLES = ["viewer", "backend", "operator"];
/** Chat programs and documents put these around what is copied from them. */
const WRAPPING = /^[\s“”‘’„«»]+|[\s“”‘’„«»]+$/g;

/** @type {Role} */
let role = "viewer";

/** @type {(token: string) => boolean} */
const fitsInHeader = (token) => /^[ -~]+$/.test(token);

/** @type {(needed: Role) => boolean} */
export const may = (needed) => ROLES.indexOf(role) >= ROLES.indexOf(needed);

/** @type {() => boolean} */
export const isSignedOut = () => !byId("login").hidden;

/** @type {() => Record<string, string>} */
export function credentials() {
  const token = sessionStorage.getItem(TOKEN_KEY) ?? "";
  return fitsInHeader(token) ? { authorization: `Bearer ${token}` } : {};
}

/** @type {(edge: Edge) => void} */
export function showAccount(edge) {
  role = edge.role;
  const account = [node("span", "", `${edge.actor}, ${role} `), button("Sign out", signOut)];
  update(byId("account"), credentials().authorization ? account : []);
}

function signOut() {
  sessionStorage.removeItem(TOKEN_KEY);
  location.reload();
}

/**
 * The edge has refused the token, or the lack of one.
 * @type {(reason: string) => void}
 */
export function askForToken(reason) {
  if (credentials().authorization) byId("login-problem").textContent = `Not signed in: ${reason}.`;
  sessionStorage.removeItem(TOKEN_KEY);
  for (const part of document.querySelectorAll("main, aside, #summary, #account")) part.setAttribute("hidden", "");
  closeDialog();
  byId("login").hidden = false;
  byId("token").focus();
}

byId("login").onsubmit = (event) => {
  event.preventDefault();
  const token = /** @type {HTMLInputElement} */ (byId("token")).value.replace(WRAPPING, "");
  if (!fitsInHeader(token)) {
    byId("login-problem").textContent = "That is no token: a token has only ASCII characters.";
    return;
  }
  sessionStorage.setItem(TOKEN_KEY, token);
  location.reload();
};
