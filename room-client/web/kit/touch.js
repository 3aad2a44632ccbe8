// The stick and the buttons on a touch screen. They show only while the player uses one.

/** @import { Bindings } from "./bindings.js" */
import { addStyle, element } from "./dom.js";
import { withDeadZone } from "./stick.js";

/** How far the knob goes. */
const REACH_PIXELS = 42;

const STYLE = `
  .roomd-touch { display: none; position: fixed; z-index: 15; inset: auto 18px var(--roomd-touch-bottom, 22px); align-items: end;
    justify-content: space-between; pointer-events: none; user-select: none; -webkit-user-select: none; }
  [data-device="touch"] .roomd-touch { display: flex; }
  .roomd-stick, .roomd-button { display: grid; place-items: center; border-radius: 50%; background: #10161f70;
    box-shadow: inset 0 0 0 2px #fff7; pointer-events: auto; touch-action: none; -webkit-touch-callout: none; }
  .roomd-stick { flex: none; width: 124px; height: 124px; }
  .roomd-stick div { width: 54px; height: 54px; border-radius: 50%; background: #fffc; }
  .roomd-buttons { display: flex; flex-wrap: wrap-reverse; justify-content: end; gap: 12px; }
  .roomd-button { width: 68px; height: 68px; color: #fff; font: 600 14px system-ui, sans-serif; }
  .roomd-button.held { background: #fff7; }`;

/** Calls `onMove` while one finger is down on `target`, wherever that goes. @type {(target: HTMLElement, onMove: (event: PointerEvent) => void, onEnd: () => void) => void} */
function followFinger(target, onMove, onEnd) {
  /** @type {number | undefined} */
  let finger;
  target.addEventListener("contextmenu", (event) => event.preventDefault());
  target.addEventListener("pointerdown", (event) => {
    finger = event.pointerId;
    target.setPointerCapture(finger);
    onMove(event);
  });
  target.addEventListener("pointermove", (event) => {
    if (event.pointerId === finger) onMove(event);
  });
  target.addEventListener("lostpointercapture", ({ pointerId }) => {
    if (pointerId !== finger) return;
    finger = undefined;
    onEnd();
  });
}

export class TouchControls {
  /** `[right, down]`, up to length 1. @type {[number, number]} */
  stick = [0, 0];
  #bindings;
  #buttons = element("div", { className: "roomd-buttons" });

  /** @param {Bindings} bindings */
  constructor(bindings) {
    this.#bindings = bindings;
    addStyle(STYLE);
    document.body.append(element("div", { className: "roomd-touch" }, this.#makeStick(), this.#buttons));
  }

  /** @type {(input: string, label: string) => void} */
  addButton(input, label) {
    const button = this.#buttons.appendChild(element("div", { className: "roomd-button", role: "button" }, label));
    const press = () => {
      button.classList.add("held");
      this.#bindings.handlePress(input);
    };
    const release = () => {
      button.classList.remove("held");
      this.#bindings.handleRelease(input);
    };
    followFinger(button, press, release);
  }

  #makeStick() {
    const knob = element("div");
    const base = element("div", { className: "roomd-stick", role: "application", ariaLabel: "Walk" }, knob);
    /** @param {[number, number]} stick */
    const tilt = (stick) => {
      this.stick = stick;
      knob.style.translate = `${stick[0] * REACH_PIXELS}px ${stick[1] * REACH_PIXELS}px`;
    };
    /** @param {PointerEvent} event */
    const follow = ({ clientX, clientY }) => {
      const { left, top, width, height } = base.getBoundingClientRect();
      tilt(withDeadZone((clientX - left - width / 2) / REACH_PIXELS, (clientY - top - height / 2) / REACH_PIXELS));
    };
    followFinger(base, follow, () => tilt([0, 0]));
    return base;
  }
}
