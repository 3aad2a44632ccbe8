// Everything on top of the picture: the overlay, the palette, the buttons and their keys.

/** @import { Asset, Client } from "roomd-client" */
/** @import { Builder } from "./builder.js" */
import { isTyping } from "./rig.js";

const REFRESH_MS = 250;
const TOAST_MS = 4000;
const TOASTS_MAX = 4;
/** A room sends a state at least once a second. */
const HICCUP_MS = 1500;

/** @param {string} id */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

export class Hud {
  #client;
  #builder;
  /** Why the client has stopped, once it has. */
  #farewell = "";

  /**
   * @param {Client} client
   * @param {Builder} builder
   * @param {string} room
   */
  constructor(client, builder, room) {
    this.#client = client;
    this.#builder = builder;
    element("room").textContent = `/ ${room}`;
    element("invite").setAttribute("href", `?room=${room}`);
    this.#bindTools();
    this.#bindPasting();

    let lastEpoch = 0;
    client.on("welcome", ({ epoch, place }) => {
      if (lastEpoch && epoch !== lastEpoch) this.toast(`The room has moved, and is now in epoch ${epoch}`);
      lastEpoch = epoch;
      this.#showPalette(place.assets);
    });
    client.on("event", ({ name, data }) => name === "rolled" && this.toast(`${data.playerId} rolled a ${data.face}`));
    client.on("closed", ({ code, reason }) => (this.#farewell = `Closed (${code}): ${reason}`));
    setInterval(() => this.#refresh(), REFRESH_MS);
  }

  /** @param {string} text */
  toast(text) {
    const [toasts, toast] = [element("toasts"), Object.assign(document.createElement("p"), { className: "panel", textContent: text })];
    toasts.append(toast);
    if (toasts.childElementCount > TOASTS_MAX) toasts.firstElementChild?.remove();
    setTimeout(() => toast.remove(), TOAST_MS);
  }

  #bindTools() {
    const builder = this.#builder;
    /** By the id of its button, each tool's key and what it does. @type {Record<string, [string, () => void]>} */
    const tools = {
      erase: ["x", () => this.#choose(builder.asset, !builder.isErasing)],
      undo: ["z", () => builder.act("engine.undo")],
      redo: ["y", () => builder.act("engine.redo")],
      tower: ["t", () => builder.buildTower()],
      roll: ["f", () => builder.act("roll")],
      use: ["e", () => builder.useNearest()],
    };
    for (const [id, [, use]] of Object.entries(tools)) element(id).onclick = use;
    // A clicked button must not keep the focus, or each jump would press it again.
    document.querySelector("nav")?.addEventListener("mousedown", (event) => event.preventDefault());
    addEventListener("keydown", (event) => {
      const key = event.key.toLowerCase();
      if (isTyping() || event.repeat || ((event.ctrlKey || event.metaKey) && !["z", "y"].includes(key))) return;
      if (key === "r") builder.turn();
      else if (/^[1-9]$/.test(key)) element("palette").querySelectorAll("button")[Number(key) - 1]?.click();
      else Object.values(tools).find(([own]) => own === (key === "z" && event.shiftKey ? "y" : key))?.[1]();
    });
  }

  #bindPasting() {
    const dialog = /** @type {HTMLDialogElement} */ (element("slab-dialog"));
    const slab = /** @type {HTMLTextAreaElement} */ (element("slab"));
    element("paste").onclick = () => {
      dialog.returnValue = "";
      dialog.showModal();
    };
    dialog.onclose = () => dialog.returnValue && this.#builder.paste(slab.value);
    addEventListener("paste", ({ clipboardData }) => isTyping() || this.#builder.paste(clipboardData?.getData("text") ?? ""));
  }

  /** @param {Record<string, Asset>} assets */
  #showPalette(assets) {
    const buttons = Object.entries(assets).map(([name, { color }], at) => {
      const [button, swatch] = [document.createElement("button"), document.createElement("i")];
      swatch.style.backgroundColor = color ?? "gray";
      button.append(swatch, name);
      return Object.assign(button, { name, title: `Key ${at + 1}`, onclick: () => this.#choose(name, false) });
    });
    element("palette").replaceChildren(...buttons);
    this.#choose(this.#builder.asset, this.#builder.isErasing);
  }

  /** @type {(asset: string, isErasing: boolean) => void} */
  #choose(asset, isErasing) {
    Object.assign(this.#builder, { asset, isErasing });
    element("erase").ariaPressed = String(isErasing);
    for (const button of element("palette").querySelectorAll("button")) button.ariaPressed = String(!isErasing && button.name === asset);
  }

  #refresh() {
    const { stats, entities, board, welcome } = this.#client;
    const isFlowing = stats.isLive && stats.silentMs < HICCUP_MS;
    const texts = {
      status: this.#farewell || (isFlowing ? "Live" : welcome ? "Waiting for the room…" : "Connecting…"),
      "round-trip": stats.roundTripMs === undefined ? "–" : `${Math.round(stats.roundTripMs)} ms`,
      corrections: stats.corrections,
      epoch: stats.epoch ?? "–",
      players: [...entities.values()].filter((entity) => entity.player).length,
      tiles: board.size,
    };
    for (const [id, text] of Object.entries(texts)) element(id).textContent = String(text);
    element("status").classList.toggle("live", isFlowing);
  }
}
