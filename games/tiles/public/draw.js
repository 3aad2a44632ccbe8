// Draws the map from above, with the player in the middle.

/** @import { Client } from "roomd-client" */

const CELL_PIXELS = 32;

/** The cell under a point of the window. @type {(client: Client, point: {clientX: number, clientY: number}) => [number, number]} */
export function cellUnder(client, { clientX, clientY }) {
  const [x, , z] = client.pose()?.position ?? [0, 0, 0];
  return client.ground.cellAt(x + (clientX - innerWidth / 2) / CELL_PIXELS, z + (clientY - innerHeight / 2) / CELL_PIXELS);
}

/** @type {(canvas: HTMLCanvasElement, client: Client, aimed?: [number, number]) => void} */
export function draw(canvas, client, aimed) {
  const [width, height] = [innerWidth, innerHeight].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const [centreX, , centreZ] = client.pose()?.position ?? [0, 0, 0];
  // Whole pixels, or seams would show between cells.
  const scale = Math.round(CELL_PIXELS * devicePixelRatio);
  pen.reset();
  pen.setTransform(scale, 0, 0, scale, Math.round(width / 2 - centreX * scale), Math.round(height / 2 - centreZ * scale));

  /** @type {(color: string, x: number, y: number, tall?: number) => void} */
  const square = (color, x, y, tall = 1) => Object.assign(pen, { fillStyle: color }).fillRect(x, y, 1, tall);
  /** @type {(color: string, x: number, y: number, radius: number) => void} */
  const disc = (color, x, y, radius) => {
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    Object.assign(pen, { fillStyle: color }).fill();
  };

  const kinds = client.welcome?.place.terrain?.tiles ?? {};
  const colorOf = (/** @type {string} */ name) => kinds[name]?.color ?? "gray";
  const [left, top] = cellUnder(client, { clientX: -CELL_PIXELS, clientY: -CELL_PIXELS });
  const [right, bottom] = cellUnder(client, { clientX: innerWidth + CELL_PIXELS, clientY: innerHeight + CELL_PIXELS });
  for (let y = top; y <= bottom; y++) {
    for (let x = left; x <= right; x++) {
      const name = client.ground.tileAt(x, y);
      if (!name) continue;
      square(colorOf(name === "tree" ? "grass" : name), x, y);
      if ((x + y) % 2) square("#00000008", x, y);
      if (name === "wall") square("#0004", x, y + 0.75, 0.25);
      if (name !== "tree") continue;
      disc(colorOf(name), x + 0.5, y + 0.5, 0.48);
      disc("#ffffff1c", x + 0.4, y + 0.4, 0.24);
    }
  }
  if (aimed) square("#fff5", ...aimed);

  Object.assign(pen, { font: "600 0.4px system-ui, sans-serif", textAlign: "center" });
  for (const { id, player } of client.entities.values()) {
    const position = client.pose(id)?.position;
    if (!player || !position) continue;
    const [x, , z] = position;
    disc("#fff", x, z, 0.38);
    disc(id === client.welcome?.entity ? "#e8590c" : "#5f3dc4", x, z, 0.3);
    Object.assign(pen, { fillStyle: "#16202c" }).fillText(player, x, z - 0.55);
  }
}
