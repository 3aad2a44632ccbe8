import { byId } from "roomd-client/kit";

/** Writes the line that says how the game stands. @type {(text: string) => void} */
export const showStatus = (text) => void (byId("status").textContent = text);
