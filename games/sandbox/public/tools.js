// The palette, the tools, and the slab's dialog: their buttons, and their keys.

/** @import { Asset, Client } from "roomd-client" */
/** @import { Controls } from "roomd-client/kit" */
/** @import { Builder } from "./builder.js" */
import { byId, element } from "roomd-client/kit";

export class Tools {
  #builder;
  /** @type {string[]} */
  #assets = [];

  /**
   * @param {Client} client
   * @param {Builder} builder
   * @param {Controls<"jump">} controls
   */
  constructor(client, builder, controls) {
    this.#builder = builder;
    const { brush } = builder;
    /** By the id of its button, each tool's inputs and what it does. @type {Record<string, [string[], () => void]>} */
    const tools = {
      erase: [["KeyX"], () => this.#choose(brush.asset, !brush.isErasing)],
      turn: [["KeyR", "PadRS"], () => builder.turn()],
      undo: [["KeyZ", "Ctrl+Z", "PadB"], () => builder.act("engine.undo")],
      redo: [["KeyY", "Ctrl+Y", "Ctrl+Shift+Z"], () => builder.act("engine.redo")],
      tower: [["KeyT", "PadBack"], () => builder.buildTower()],
      prop: [["KeyG", "PadStart"], () => builder.actAhead("addProp")],
      roll: [["KeyF", "PadY"], () => builder.actAhead("roll")],
      use: [["KeyE", "PadX"], () => builder.useNearest()],
      look: [["KeyC"], () => (controls.wantsMouseLook = !controls.wantsMouseLook)],
    };
    for (const [id, [inputs, use]] of Object.entries(tools)) {
      byId(id).onclick = use;
      controls.on(inputs, use);
    }
    controls.on(["Click", "PadRT"], () => builder.click(controls.aim ?? [0, 0], brush.isErasing));
    controls.on(["RightClick", "PadLT"], () => builder.click(controls.aim ?? [0, 0], true));
    for (let at = 0; at < 9; at++) controls.on([`Digit${at + 1}`], () => this.#choose(this.#assets[at] ?? brush.asset, false));
    controls.on(["PadLB"], () => this.#chooseNext(-1));
    controls.on(["PadRB"], () => this.#chooseNext(1));
    // A clicked button must not keep the focus, or each jump would press it again.
    document.querySelector("nav")?.addEventListener("mousedown", (event) => event.preventDefault());

    this.#bindPasting();
    client.on("welcome", ({ place }) => this.#showPalette(place.assets));
  }

  #bindPasting() {
    const dialog = /** @type {HTMLDialogElement} */ (byId("slab-dialog"));
    const slab = /** @type {HTMLTextAreaElement} */ (byId("slab"));
    byId("paste").onclick = () => {
      dialog.returnValue = "";
      slab.value = "";
      dialog.showModal();
    };
    dialog.onclose = () => dialog.returnValue && this.#builder.paste(slab.value);
    addEventListener("paste", ({ clipboardData }) => dialog.open || this.#builder.paste(clipboardData?.getData("text") ?? ""));
  }

  /** @param {Record<string, Asset>} assets */
  #showPalette(assets) {
    this.#assets = Object.keys(assets);
    const buttons = this.#assets.map((name, at) => {
      const swatch = element("i");
      swatch.style.backgroundColor = assets[name].color ?? "gray";
      return element("button", { name, title: `Key ${at + 1}`, onclick: () => this.#choose(name, false) }, swatch, name);
    });
    byId("palette").replaceChildren(...buttons);
    this.#choose(this.#builder.brush.asset, this.#builder.brush.isErasing);
  }

  /** @param {number} step */
  #chooseNext(step) {
    const { asset } = this.#builder.brush;
    this.#choose(this.#assets.at((this.#assets.indexOf(asset) + step) % this.#assets.length) ?? asset, false);
  }

  /** @type {(asset: string, isErasing: boolean) => void} */
  #choose(asset, isErasing) {
    Object.assign(this.#builder.brush, { asset, isErasing });
    byId("erase").ariaPressed = String(isErasing);
    for (const button of byId("palette").querySelectorAll("button")) button.ariaPressed = String(!isErasing && button.name === asset);
  }
}
