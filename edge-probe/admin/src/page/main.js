// The status page. Each part reads the admin API by itself, so that a slow one holds up no other.

import { searchText, setSearchText } from "./address.js";
import { showAlarms } from "./alarms.js";
import { getEdge, getInstances, noteStore } from "./api.js";
import { byId, closeDialog } from "./dom.js";
import { Feed } from "./feed.js";
import { showFleet } from "./fleet.js";
import { loadMail } from "./mail.js";
import { loadPanel, resetPanel } from "./panel.js";
import { loadMatches } from "./players.js";
import { loadRooms } from "./rooms.js";
import { showAccount } from "./session.js";
import { loadTimeline } from "./timeline.js";
import { loadVersions } from "./versions.js";

/** @import { Fleet } from "./alarms.js" */
/** @import { Load } from "./feed.js" */

const ALARMS_MS = 500;
/** A search for players reads many rows, so it is repeated less often. */
const MATCHES_MS = 3000;
/** So does a count of a large backlog. */
const MAIL_MS = 2000;
const TYPING_PAUSE_MS = 200;

const searchBox = /** @type {HTMLInputElement} */ (byId("search"));
/** @type {Fleet | null} */
let latest = null;
let allowFaults = false;
let typingTimer = 0;

const fleet = new Feed(byId("fleet-section"), loadFleet);
const versions = new Feed(byId("versions-section"), loadVersions);
const mail = new Feed(byId("mail-section"), loadMail, MAIL_MS);
const rooms = new Feed(byId("rooms-section"), () => loadRooms(allowFaults));
const matches = new Feed(byId("matches"), loadMatches, MATCHES_MS);
const timeline = new Feed(byId("timeline-section"), loadTimeline);
const panel = new Feed(byId("panel"), loadPanel);

/** @type {Load} */
async function loadFleet() {
  const edge = await getEdge();
  const answer = await getInstances();
  return () => {
    const isFirst = latest === null;
    latest = { edge, instances: answer.instances };
    allowFaults = answer.allowFaults;
    noteStore(edge.store);
    showAccount(edge);
    showFleet(edge, answer);
    if (isFirst) start();
  };
}

/** The other parts wait for the edge's first answer, which accepts the token and gives its role. */
function start() {
  document.querySelector("main")?.removeAttribute("hidden");
  versions.refresh();
  mail.refresh();
  timeline.refresh();
  followAddress();
  window.onhashchange = followAddress;
}

function followAddress() {
  closeDialog();
  searchBox.value = searchText();
  resetPanel();
  panel.restart();
  search();
}

function search() {
  rooms.refresh();
  matches.refresh();
}

searchBox.oninput = () => {
  setSearchText(searchBox.value.trim());
  byId("matches").replaceChildren();
  clearTimeout(typingTimer);
  typingTimer = setTimeout(search, TYPING_PAUSE_MS);
};

fleet.refresh();
setInterval(() => showAlarms(latest, fleet, [versions, mail, rooms, matches, timeline, panel]), ALARMS_MS);
