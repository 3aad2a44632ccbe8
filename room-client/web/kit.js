// What most games' pages need beside the client. `docs/kit.md` is its manual.

export { decodeSlab } from "./client/slab.js";
export { fetchAsset } from "./kit/assets.js";
export { Atlas } from "./kit/atlas.js";
export { Controls } from "./kit/controls.js";
export { byId, element } from "./kit/dom.js";
export { identify } from "./kit/identity.js";
export { invitationUrl, inviteFrom } from "./kit/invitation.js";
export { join } from "./kit/join.js";
export { say, showNotice } from "./kit/notice.js";
export { Particles } from "./kit/particles.js";
export { wantsPointerLock } from "./kit/pointer-lock.js";
export { Quality } from "./kit/quality.js";
export { reloadOnChange } from "./kit/reload.js";
export { Sound } from "./kit/sound.js";

/** @typedef {import("./kit/atlas.js").Animation} Animation */
/** @typedef {import("./kit/clips.js").Clip} Clip */
/** @typedef {import("./kit/controls.js").Device} Device */
/** @typedef {import("./kit/join.js").JoinOptions} JoinOptions */
/** @typedef {import("./kit/synth.js").Tone} Tone */
