// Sends orders, and says how they went. A dangerous one first says what it will do, in a dialog.

import { call, Refusal } from "./api.js";
import { button, byId, node } from "./dom.js";

/** @typedef {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Field */
/** @typedef {(value: string) => Promise<string>} Send Gets the field's value, and gives the words for its success. */
/**
 * @typedef {object} Question
 * @property {string} title
 * @property {string} effect What the order will do, or destroy.
 * @property {string} [verb] The label of the button that sends it. With none, the dialog only shows its field.
 * @property {Field} [field]
 * @property {Send} send
 */

const NOTICE_MS = 30_000;
let noticeTimer = 0;

/** @type {(text: string, className: string) => void} */
export function showNotice(text, className) {
  Object.assign(byId("notice"), { textContent: text, className });
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => byId("notice").replaceChildren(), NOTICE_MS);
}

/** @type {(error: unknown) => string} */
function describeFailure(error) {
  return error instanceof Refusal ? `Failed: ${error.message}` : "The edge did not answer. The order may still take effect.";
}

/** @type {(path: string, body: object, done: string) => Promise<string>} */
export async function post(path, body, done) {
  await call("POST", path, body);
  return done;
}

/**
 * A button for an order that harms no player, and so is sent at once.
 * @type {(label: string, send: () => Promise<string>) => HTMLElement}
 */
export function orderButton(label, send) {
  return button(label, async () => {
    try {
      showNotice(await send(), "ready");
    } catch (error) {
      showNotice(describeFailure(error), "bad");
    }
  });
}

/**
 * The dialog stays open if the order fails, so that nothing typed is lost.
 * @type {(question: Question) => void}
 */
export function ask({ title, effect, verb, field, send }) {
  const dialog = document.createElement("dialog");
  const problem = Object.assign(node("p", "bad"), { role: "alert" });
  const cancel = button("Cancel", () => dialog.close());
  const confirm = /** @type {HTMLButtonElement} */ (node("button", "danger", verb ?? ""));
  const form = node("form", "", node("h2", "", title), node("p", "", effect));
  if (field) form.append(node("label", "", field.ariaLabel ?? "", field));
  form.append(problem, node("footer", "", cancel, verb ? confirm : ""));

  form.onsubmit = async (event) => {
    event.preventDefault();
    confirm.disabled = true;
    try {
      showNotice(await send(field?.value ?? ""), "ready");
      dialog.close();
    } catch (error) {
      problem.textContent = describeFailure(error);
      if (!dialog.open) showNotice(problem.textContent, "bad");
    }
    confirm.disabled = false;
  };
  dialog.onclose = () => dialog.remove();
  dialog.append(form);
  document.body.append(dialog);
  // The focus goes to the field, or else to Cancel.
  dialog.showModal();
}

/** @type {(label: string, attributes?: Record<string, string>) => Field} */
export function input(label, attributes = {}) {
  const field = Object.assign(document.createElement("input"), { ariaLabel: label });
  for (const [name, value] of Object.entries(attributes)) field.setAttribute(name, value);
  return field;
}

/** @type {(label: string, choices: string[]) => Field} */
export function menu(label, choices) {
  const select = Object.assign(document.createElement("select"), { ariaLabel: label, required: true });
  select.append(new Option(), ...choices.map((choice) => new Option(choice)));
  return select;
}
