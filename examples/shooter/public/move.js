// How fighters move: a walk, a sprint that tires, and a dash. The room and the page both run this file.

export const STAMINA_SECONDS = 2;
export const DASH_REST_SECONDS = 1.5;

const WALK_SPEED = 5;
const SPRINT_SPEED = 8;
const DASH_SPEED = 18;
const DASH_TICKS = 5;
/** The seconds of stamina that a second without sprinting gives back. */
const RECOVERY = 0.5;

/** @type {import("../../../games/roomd.js").Hooks["move"]} */
export function move(body, input, world, dt) {
  // All that one step leaves for the next must be in `motion`, or it would be neither saved nor replayed.
  let { stamina = STAMINA_SECONDS, dashRest = 0, dashTicks = 0, dashX = 0, dashZ = 0 } = body.motion;
  const [x, z] = input.move;
  const length = Math.sqrt(x * x + z * z);

  dashRest = Math.max(dashRest - dt, 0);
  if (input.data?.dash === true && dashRest === 0 && length > 0) {
    [dashX, dashZ] = [x / length, z / length];
    dashTicks = DASH_TICKS;
    dashRest = DASH_REST_SECONDS;
  }
  const wantsSprint = input.data?.sprint === true && length > 0;
  stamina = wantsSprint ? Math.max(stamina - dt, 0) : Math.min(stamina + RECOVERY * dt, STAMINA_SECONDS);

  if (dashTicks > 0) {
    dashTicks--;
    world.walk(body, [dashX * DASH_SPEED, dashZ * DASH_SPEED], dt);
  } else {
    const speed = wantsSprint && stamina > 0 ? SPRINT_SPEED : WALK_SPEED;
    world.walk(body, [x * speed, z * speed], dt);
  }
  body.motion = { stamina, dashRest, dashTicks, dashX, dashZ };
}
