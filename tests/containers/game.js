// The game in the tests' images: a place to build, and a way to run out of memory.

export const apiVersion = 1;
const VERSION = 0;

export const place = { terrain: { kind: "heightfield" }, editBoard: "anyone" };

export function heightAt({ x }) {
  return Math.sin(x / 20);
}

export function onAction() {
  return VERSION;
}

const hoard = [];

export function onCommand(_player, name) {
  while (name === "hoard") hoard.push(new Uint8Array(16 << 20).fill(1));
}
