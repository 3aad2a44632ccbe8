// Draws an object's `particles` component.

/** @import { Particles as Component } from "../../roomd.js" */
/** @import { Stage } from "./stage.js" */
import { Particles } from "roomd-client/kit";
import * as THREE from "three";
import { colorOfCss, drawTexture, textureNamed } from "./paint.js";
import { LEVELS } from "./stage.js";

const CAPACITY = Math.max(...LEVELS.map((level) => level.particlesMax));
/** The position, the size and the age. */
const NUMBERS_EACH = 5;

const SOFT_DOT = drawTexture(32, 32, (pen) => {
  const gradient = pen.createRadialGradient(16, 16, 6, 16, 16, 16);
  gradient.addColorStop(0, "#fff");
  gradient.addColorStop(1, "#fff0");
  Object.assign(pen, { fillStyle: gradient }).fillRect(0, 0, 32, 32);
});

const SHADERS = {
  vertexShader: `
    uniform float focalPixels;
    attribute float size, age;
    varying float opacity;
    void main() {
      vec4 seen = modelViewMatrix * vec4(position, 1.0);
      gl_Position = projectionMatrix * seen;
      gl_PointSize = size * focalPixels / -seen.z;
      // A point is drawn at least one pixel wide, so a smaller one fades instead.
      opacity = (1.0 - smoothstep(0.7, 1.0, age)) * min(gl_PointSize, 1.0);
    }`,
  fragmentShader: `
    uniform vec3 color;
    uniform sampler2D map;
    varying float opacity;
    void main() {
      gl_FragColor = vec4(color, opacity) * texture2D(map, vec2(gl_PointCoord.x, 1.0 - gl_PointCoord.y));
      #include <colorspace_fragment>
    }`,
};

export class Emitter {
  #particles = new Particles();
  #buffer = new THREE.InterleavedBuffer(new Float32Array(CAPACITY * NUMBERS_EACH), NUMBERS_EACH).setUsage(THREE.DynamicDrawUsage);
  #uniforms = { color: { value: new THREE.Color() }, map: { value: SOFT_DOT }, focalPixels: { value: 1 } };
  #color = "white";
  points = new THREE.Points(
    new THREE.BufferGeometry(),
    new THREE.ShaderMaterial({ ...SHADERS, uniforms: this.#uniforms, transparent: true, depthWrite: false }),
  );

  constructor() {
    const { geometry } = this.points;
    geometry.setAttribute("position", new THREE.InterleavedBufferAttribute(this.#buffer, 3, 0));
    geometry.setAttribute("size", new THREE.InterleavedBufferAttribute(this.#buffer, 1, 3));
    geometry.setAttribute("age", new THREE.InterleavedBufferAttribute(this.#buffer, 1, 4));
    // Its bounds change with every frame.
    this.points.frustumCulled = false;
    this.points.renderOrder = 1;
  }

  /** @type {(component: Component, pose: Parameters<Particles["update"]>[1], seconds: number, stage: Stage) => void} */
  update(component, pose, seconds, stage) {
    const origin = this.points.position.fromArray(pose.position);
    this.points.visible = origin.distanceTo(stage.camera.position) < stage.level.sightMetres;
    if (!this.points.visible) return;

    const { color = "white", texture } = component;
    if (color !== this.#color) this.#uniforms.color.value = colorOfCss(color);
    this.#color = color;
    this.#uniforms.map.value = textureNamed(texture) ?? SOFT_DOT;
    this.#uniforms.focalPixels.value = stage.focalPixels;

    this.#particles.update(component, pose, seconds, stage.level.particlesMax);
    const { alive } = this.#particles;
    alive.forEach(({ position: [x, y, z], size, age }, at) => {
      this.#buffer.set([x - origin.x, y - origin.y, z - origin.z, size, age], at * NUMBERS_EACH);
    });
    this.#buffer.needsUpdate = true;
    this.points.geometry.setDrawRange(0, alive.length);
  }

  dispose() {
    this.points.removeFromParent();
    this.points.geometry.dispose();
    this.points.material.dispose();
  }
}
