import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { startSite, until } from "./harness.js";

const GAME = `
  export const apiVersion = 1;
  export const place = {};
  export const onAction = (player, name, args, room) => void room.playSound("bell.wav");
  export const onSoundEnd = ({ clip }, room) => room.emit("ended", clip);`;

const PAGE = `<script type="module">
  import { connect, playSounds } from "./v1/client.js";
  const client = connect({ room: "r", player: "ada" });
  playSounds(client);
  client.on("event", ({ name, data }) => name === "ended" && (window.ended = data));
  client.act("ring");
</script>`;

/** 2,000 silent samples of 8 bits, at 8 kHz. */
const WAV = Buffer.concat([
  Buffer.from("52494646f407000057415645666d74201000000001000100401f0000401f00000100080064617461d0070000", "hex"),
  Buffer.alloc(2000, 128),
]);

test("a page reports a clip's length, so that the room can end the sound", { timeout: 400_000 }, async (context) => {
  const game = mkdtempSync(join(tmpdir(), "roomd-sounds-"));
  mkdirSync(join(game, "public"));
  const files = { "game.js": GAME, "public/index.html": PAGE, "public/bell.wav": WAV };
  for (const [path, contents] of Object.entries(files)) writeFileSync(join(game, path), contents);
  const site = await startSite(context, game);
  context.after(() => rmSync(game, { recursive: true }));
  assert.equal(await until(await site.open(""), () => window.ended), "bell.wav");
});
