// Things to put up beside the tiles. Between them they use each kind of material, each shape of emitter, and looping sounds.

/** @import { Components, Physics, Room, Vector } from "../roomd.js" */

const PROPS_MAX = 28;
/** Props stand in an arc before the player, so that one of each kind fits. */
const DISTANCE = 5;
const ARC_STEP = 0.33;

/** @type {(x: number, y: number, z: number) => Physics} */
const box = (x, y, z) => ({ kind: "fixed", collider: { shape: "box", size: [x, y, z] } });
/** @type {(radius: number) => Physics} */
const ball = (radius) => ({ kind: "fixed", collider: { shape: "ball", radius } });

/** `rise` is the height of its position above the floor. @type {{name: string, rise: number, loop?: string, components: Components}[]} */
const KINDS = [
  {
    name: "campfire",
    rise: 0.1,
    loop: "fire",
    components: {
      physics: box(0.9, 0.25, 0.9),
      material: { color: "#6b4226", texture: "wood" },
      particles: { emitter: { shape: "cone", radius: 0.25 }, rate: 90, speed: 1.4, color: "#ff7a1a", sizeOverLife: [[0, 0.55], [1, 0.05]] },
    },
  },
  {
    name: "fountain",
    rise: 0.25,
    loop: "water",
    components: {
      physics: box(1.3, 0.6, 1.3),
      material: { kind: "toon", color: "#b9c4d0", texture: "stone" },
      particles: { emitter: { shape: "disc", radius: 0.08, jitter: 0.05, lift: 6 }, rate: 220, lifetime: 1.2, speed: 0.5, color: "#8fd0ff" },
    },
  },
  {
    name: "orb",
    rise: 1.1,
    components: {
      physics: ball(0.45),
      material: { color: "#ffd479", metalness: 1, roughness: 0.15 },
      particles: { emitter: { shape: "sphere", radius: 0.9 }, rate: 50, speed: 0.2, color: "#fff3b0", sizeOverLife: [[0, 0], [0.5, 0.14], [1, 0]] },
    },
  },
  { name: "statue", rise: 0, components: { statue: true, scale: 1.25, material: { color: "#cfd3d6" } } },
  {
    name: "sparkler",
    rise: 1.3,
    components: {
      physics: ball(0.16),
      material: { kind: "unlit", color: "#ff5ca8" },
      particles: { rate: 120, lifetime: 0.5, speed: 1.8, color: "#ff9ccb", sizeOverLife: [[0, 0.12], [1, 0.02]] },
    },
  },
  {
    name: "ice",
    rise: 0.5,
    components: {
      physics: box(1, 1.1, 1),
      material: { color: "#bfe8ff", opacity: 0.55, roughness: 0.1 },
      particles: { emitter: { shape: "box", size: [1.6, 1.2, 1.6] }, rate: 30, lifetime: 2, speed: 0.4 },
    },
  },
  { name: "gnome", rise: 0, components: { scale: 1 / 3, material: { color: "#e0483e" } } },
];

/** Puts up the next kind. @type {(from: Vector, yaw: number, room: Room) => {prop: string, name: string}} */
export function addProp([fromX, fromY, fromZ], yaw, room) {
  const props = room.objects("prop");
  const at = (KINDS.findIndex(({ name }) => name === props.at(-1)?.get("prop.name")) + 1) % KINDS.length;
  if (props.length >= PROPS_MAX) removeProp(props[0].id, room);

  const { name, rise, loop, components } = KINDS[at];
  // They go to either side in turn, since the player's own figure would hide one that is straight ahead.
  const bearing = yaw + ARC_STEP * (Math.floor(at / 2) + 0.8) * (-1) ** at;
  const x = fromX + DISTANCE * Math.sin(bearing);
  const z = fromZ + DISTANCE * Math.cos(bearing);
  const above = Math.max(fromY, room.groundAt(x, z) ?? fromY) + 2;
  const floor = room.raycast([x, above, z], [0, -1, 0])?.point[1] ?? fromY;
  const facing = bearing + Math.PI;
  /** @type {Components} */
  const placed = { ...components, prop: { name }, position: [x, floor + rise, z] };
  const prop = name === "gnome" ? room.spawnCharacter(placed) : room.spawn({ ...placed, rotation: [0, Math.sin(facing / 2), 0, Math.cos(facing / 2)] });
  if (name === "gnome") room.drive(prop, { yaw: facing });
  if (loop) prop.set("prop.sound", room.playSound(loop, { loop: true, object: prop, volume: 0.5 }));
  return { prop: prop.id, name };
}

/** @type {(id: string, room: Room) => void} */
export function removeProp(id, room) {
  const prop = room.object(id);
  if (!prop?.get("prop")) return room.reject("not_found", "there is no such prop");
  const sound = prop.get("prop.sound");
  if (sound !== undefined) room.stopSound(sound);
  prop.remove();
}
