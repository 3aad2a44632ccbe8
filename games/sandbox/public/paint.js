// Colours, textures, and the `material` component.

/** @import { Material } from "../../roomd.js" */
import { fetchAsset } from "roomd-client/kit";
import * as THREE from "three";
import { scatter } from "./stage.js";

const PATTERN_PIXELS = 128;
/** A room may name textures without end. Beyond this many, no more are loaded. */
const FILES_MAX = 64;

/** A steady colour for a name. @type {(name: string, saturation: number, lightness: number) => THREE.Color} */
export function colorOfName(name, saturation, lightness) {
  const hash = [...name].reduce((sum, letter) => (sum * 31 + (letter.codePointAt(0) ?? 0)) % 9973, 7);
  return new THREE.Color().setHSL((hash * 0.618) % 1, saturation, lightness, THREE.SRGBColorSpace);
}

const COLOR_PEN = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d", { willReadFrequently: true }));

/** A canvas reads every CSS colour, and three.js only some. One that is no colour gives white. @param {string} css */
export function colorOfCss(css) {
  for (const fillStyle of ["white", css]) Object.assign(COLOR_PEN, { fillStyle }).fillRect(0, 0, 1, 1);
  const [red, green, blue] = COLOR_PEN.getImageData(0, 0, 1, 1).data;
  return new THREE.Color().setRGB(red / 255, green / 255, blue / 255, THREE.SRGBColorSpace);
}

/** @type {(width: number, height: number, draw: (pen: CanvasRenderingContext2D) => void) => THREE.Texture} */
export function drawTexture(width, height, draw) {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  draw(/** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d")));
  return Object.assign(new THREE.CanvasTexture(canvas), { colorSpace: THREE.SRGBColorSpace, anisotropy: 4 });
}

/** Grey courses of blocks, which a colour tints. @type {(rows: number, columns: number) => THREE.Texture} */
const masonry = (rows, columns) =>
  drawTexture(PATTERN_PIXELS, PATTERN_PIXELS, (pen) => {
    const [width, height] = [PATTERN_PIXELS / columns, PATTERN_PIXELS / rows];
    pen.fillStyle = "#bbb";
    pen.fillRect(0, 0, PATTERN_PIXELS, PATTERN_PIXELS);
    for (let row = 0; row < rows; row++) {
      for (let column = columns > 1 ? -(row % 2) / 2 : 0; column < columns; column++) {
        pen.fillStyle = `hsl(0 0% ${90 + 10 * scatter(row + 1, (column + columns) % columns)}%)`;
        pen.fillRect(column * width + 1.5, row * height + 1.5, width - 3, height - 3);
      }
    }
  });

export const PATTERNS = new Map(
  Object.entries({ plain: masonry(1, 1), stone: masonry(2, 2), brick: masonry(4, 2), wood: masonry(3, 1), wall: masonry(6, 3) }),
);

/** What a metal mirrors, from the zenith down. Without it, one would be black. */
const SURROUNDINGS = drawTexture(64, 32, (pen) => {
  const gradient = pen.createLinearGradient(0, 0, 0, 32);
  ["#3d8be0", "#9cc6ee", "#f4f8f8", "#6da356", "#4c7540"].forEach((color, at) => gradient.addColorStop(at / 4, color));
  Object.assign(pen, { fillStyle: gradient }).fillRect(0, 0, 64, 32);
});
SURROUNDINGS.mapping = THREE.EquirectangularReflectionMapping;

/** @type {Map<string, THREE.Texture>} */
const files = new Map();

/** One of the patterns, or else an image's URL. The texture is white until that has arrived. @param {string | undefined} name */
export function textureNamed(name) {
  if (!name) return null;
  const known = PATTERNS.get(name) ?? files.get(name);
  if (known || files.size >= FILES_MAX) return known ?? null;
  const texture = drawTexture(1, 1, (pen) => Object.assign(pen, { fillStyle: "white" }).fillRect(0, 0, 1, 1));
  files.set(name, texture);
  loadInto(texture, name).catch((error) => console.warn(`the texture \`${name}\` cannot be shown:`, error));
  return texture;
}

/** @type {(texture: THREE.Texture, url: string) => Promise<void>} */
async function loadInto(texture, url) {
  const response = await fetchAsset(url);
  const image = await createImageBitmap(await response.blob(), { imageOrientation: "flipY" });
  // A texture cannot change its size on the GPU.
  texture.dispose();
  Object.assign(texture, { image, needsUpdate: true });
}

/** The defaults are those of the script API. @type {(component: Material, map?: THREE.Texture | null) => THREE.Material} */
export function makeMaterial({ kind, color = "white", texture, roughness = 0.8, metalness = 0, opacity = 1 }, map = textureNamed(texture)) {
  const common = { color: colorOfCss(color), map, opacity, transparent: opacity < 1, depthWrite: opacity === 1 };
  if (kind === "unlit") return new THREE.MeshBasicMaterial(common);
  if (kind === "toon") return new THREE.MeshToonMaterial(common);
  // The sky's light is in the scene already, so only a shiny surface needs it again.
  const shine = Math.max(metalness, 0.4 * (1 - roughness));
  return new THREE.MeshStandardMaterial({ ...common, roughness, metalness, envMap: SURROUNDINGS, envMapIntensity: shine });
}
