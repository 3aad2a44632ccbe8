// The sandbox's sounds. The room plays the props' loops, and the page the rest.

/** @import { Client } from "roomd-client" */
import { Sound } from "roomd-client/kit";

/** @param {Client} client */
export function makeSound(client) {
  const sound = new Sound(client, {
    build: { seconds: 0.12, hertz: [220, 110], noise: 0.4 },
    erase: { seconds: 0.2, hertz: [900, 200], noise: 0.9 },
    rolled: { seconds: 0.25, hertz: [660, 990] },
    fire: { seconds: 3, hertz: [160, 160], noise: 1, steady: true },
    water: { seconds: 3, hertz: [2200, 2200], noise: 1, steady: true },
  });
  client.on("commit", ({ added, removed }) => {
    if (added.length > 0) sound.play("build", { position: added[0].position, pitch: 0.9 + 0.2 * Math.random(), volume: 2 });
    else if (removed.length > 0) sound.play("erase", { volume: 0.5 });
  });
  client.on("event", ({ name, data }) => name === "rolled" && sound.play("rolled", { object: data.die }));
  return sound;
}
