// Links that bring someone else into a room.

import { PRIVATE_KEYS } from "./identity.js";
import { say } from "./notice.js";

/** This page's address with all its options, but without the player. @param {string} [room] By default, the one in the address. */
export function invitationUrl(room) {
  const address = new URL(location.href);
  for (const key of PRIVATE_KEYS) address.searchParams.delete(key);
  if (room) address.searchParams.set("room", room);
  return address.href;
}

/** Makes a link open the invitation in a new tab, as a second player. On a phone it offers to share it. @param {HTMLElement} link */
export function inviteFrom(link) {
  const url = invitationUrl();
  // Without `noopener`, the new tab would start with this one's identity.
  Object.assign(link, { href: url, target: "_blank", rel: "noopener" });
  link.addEventListener("click", (event) => {
    const canShare = "share" in navigator && matchMedia("(pointer: coarse)").matches;
    if (!canShare) return;
    event.preventDefault();
    navigator.share({ title: document.title, url }).catch((error) => {
      if (error.name !== "AbortError") say(`Send your friend this address: ${url}`);
    });
  });
}
