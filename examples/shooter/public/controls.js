// Turns what the player does into one tick's controls.

/** @import { Controls as TickControls, Vector } from "roomd-client" */
import { Controls } from "roomd-client/kit";

/** `side` is the map's, in metres. @type {(canvas: HTMLCanvasElement) => (position: Vector, side: number) => TickControls} */
export function makeControls(canvas) {
  const controls = new Controls(canvas, {
    fire: ["Press", "PadRT"],
    sprint: ["ShiftLeft", "ShiftRight", "PadLT", "Touch:Sprint"],
    dash: ["Space", "PadA", "Touch:Dash"],
  });
  let yaw = 0;

  return ([x, , z], side) => {
    const move = controls.takeMove();
    const isFiring = controls.take("fire");
    const [aimX, aimZ] = (controls.aim ?? [0, 0]).map((share) => share * side);
    const isPointing = controls.device === "mouse" || (controls.device === "touch" && isFiring);
    // With nothing to aim with, a fighter faces where they walk.
    const way = [isPointing ? [aimX - x, aimZ - z] : controls.rightStick, move].find(([right, down]) => right || down);
    if (way) yaw = Math.atan2(way[0], way[1]);

    const target = isPointing ? [aimX, aimZ] : [x + Math.sin(yaw), z + Math.cos(yaw)];
    const data = { sprint: controls.take("sprint") || undefined, dash: controls.takePress("dash") || undefined, fireAt: isFiring ? target : undefined };
    return { move, yaw, data };
  };
}
