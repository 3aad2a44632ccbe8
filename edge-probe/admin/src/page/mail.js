// Mail: what waits for each destination, and the messages that have been given up.

import { link } from "./address.js";
import { call, getMail } from "./api.js";
import { button, byId, node, row, table, time, update } from "./dom.js";
import { duration } from "./feed.js";
import { ask, post } from "./orders.js";
import { may } from "./session.js";

/** @import { Backlog, FailedMessage } from "./answers" */
/** @import { Load } from "./feed.js" */

const FAILED_SHOWN = 20;
const REPEAT_WARNING = "A room that has onReply was told of the failure, and is not told again.";

/** @type {(id: string) => string} */
const messagePath = (id) => `mail/${encodeURIComponent(id)}`;

function askToRetryAll() {
  ask({
    title: "Send all mail now?",
    effect: `Every message that was given up goes again, but for calls between rooms, and those that wait for their next try go at once. ${REPEAT_WARNING}`,
    verb: "Send",
    send: () => post("mail/retry", {}, "the mail is on its way"),
  });
}

/** @type {(message: FailedMessage) => HTMLElement[]} */
function ordersFor({ id, name }) {
  const retry = () => post(`${messagePath(id)}/retry`, {}, `${id} is on its way`);
  const discard = async () => {
    await call("DELETE", messagePath(id));
    return `${id} is deleted`;
  };
  return [
    button("Retry…", () => ask({ title: `Send ${name} again?`, effect: `It keeps its id and its body. ${REPEAT_WARNING}`, verb: "Send", send: retry })),
    button("Discard…", () => ask({ title: `Discard ${name}?`, effect: "It is deleted for good, and never arrives.", verb: "Discard", send: discard })),
  ];
}

/** @type {(backlog: Backlog) => HTMLElement} */
function backlogRow({ destination, waiting, ageMs, failingRooms, error }) {
  const orders = failingRooms > 0 && may("operator") ? [button("Send now…", askToRetryAll)] : [];
  return row(destination, waiting, waiting > 0 ? duration(ageMs) : "", failingRooms, node("span", "bad", error ?? ""), orders);
}

/** @type {(message: FailedMessage) => HTMLElement} */
function failedRow(message) {
  const { id, roomId, endpoint, toRoom, name, sentAt, error } = message;
  const orders = may("operator") ? ordersFor(message) : [];
  return row(id, link("room", roomId), endpoint ?? toRoom ?? "", name, time(sentAt), node("span", "bad", error), orders);
}

/** @type {Load} */
export async function loadMail() {
  const { backlogs, mail, failed } = await getMail(FAILED_SHOWN);
  return () => {
    byId("mail-section").hidden = backlogs.length === 0 && failed === 0;
    const parts = [table(["Destination", "Waiting", "Oldest", "Failing rooms", "Error", ""], backlogs.map(backlogRow))];
    if (failed > 0) {
      const count = `${failed} given up${failed > mail.length ? `, of which ${mail.length} are shown` : ""} `;
      parts.push(node("p", "bad", count, may("operator") ? button("Retry all…", askToRetryAll) : ""));
      parts.push(table(["Given up", "Room", "To", "Name", "Sent", "Error", ""], mail.map(failedRow)));
    }
    update(byId("mail"), parts);
  };
}
