// The renderer, the light and the sky.

import * as THREE from "three";

const HORIZON = new THREE.Color("#dcebf0");
const ZENITH = new THREE.Color("#3d8be0");
const SUN = new THREE.Vector3(0.6, 0.58, -0.55).normalize();
const SHADOW_METRES = 36;
const SHADOW_PIXELS = 2048;
const SKY_METRES = 500;

/** From the plainest to the best. The fog closes at `sightMetres`; the longest is about where a room's terrain ends. */
export const LEVELS = [
  { pixelRatio: 0.5, sightMetres: 32, hasSky: false, hasShadows: false, particlesMax: 150 },
  { pixelRatio: 1, sightMetres: 64, hasSky: true, hasShadows: false, particlesMax: 500 },
  { pixelRatio: 1, sightMetres: 105, hasSky: true, hasShadows: true, particlesMax: 2000 },
  { pixelRatio: 2, sightMetres: 105, hasSky: true, hasShadows: true, particlesMax: 2000 },
];

/** From 0 to 1, and the same for every player. @type {(a: number, b: number) => number} */
export const scatter = (a, b) => Math.abs(Math.sin(a * 12.9898 + b * 78.233) * 43758.5453) % 1;

function makeDome() {
  const material = new THREE.ShaderMaterial({
    side: THREE.BackSide,
    depthWrite: false,
    uniforms: { horizon: { value: HORIZON }, zenith: { value: ZENITH }, sun: { value: SUN } },
    vertexShader: `
      varying vec3 ray;
      void main() {
        ray = position;
        gl_Position = projectionMatrix * modelViewMatrix * vec4(position, 1.0);
      }`,
    fragmentShader: `
      uniform vec3 horizon, zenith, sun;
      varying vec3 ray;
      void main() {
        vec3 way = normalize(ray);
        float glow = max(dot(way, sun), 0.0);
        vec3 sky = mix(horizon, zenith, 1.0 - exp(-6.0 * max(way.y - 0.02, 0.0)));
        gl_FragColor = vec4(sky + vec3(1.0, 0.85, 0.6) * (0.3 * pow(glow, 24.0) + pow(glow, 900.0)), 1.0);
        #include <colorspace_fragment>
      }`,
  });
  return new THREE.Mesh(new THREE.SphereGeometry(SKY_METRES, 24, 12), material);
}

function makeClouds() {
  const [clouds, puffsEach] = [22, 5];
  const material = new THREE.MeshLambertMaterial({ emissive: "#b4c2d6", flatShading: true, fog: false });
  const mesh = new THREE.InstancedMesh(new THREE.IcosahedronGeometry(1, 1), material, clouds * puffsEach);
  const puff = new THREE.Object3D();
  for (let at = 0; at < mesh.count; at++) {
    const [cloud, offset] = [Math.floor(at / puffsEach), (at % puffsEach) - 2];
    const size = (15 - 3.5 * Math.abs(offset)) * (0.6 + 0.6 * scatter(at, 1));
    const angle = ((cloud + scatter(cloud, 2)) / clouds) * 2 * Math.PI + offset * 0.028;
    puff.position.setFromCylindricalCoords(400, angle, 50 + 90 * scatter(cloud, 3));
    puff.scale.set(size * 1.2, size * 0.55, size * 1.2);
    puff.updateMatrix();
    mesh.setMatrixAt(at, puff.matrix);
  }
  return mesh;
}

export class Stage {
  scene = new THREE.Scene();
  camera = new THREE.PerspectiveCamera(55, 1, 0.2, SKY_METRES + 50);
  level = LEVELS[0];
  #renderer;
  #fog = new THREE.Fog(HORIZON);
  #sky = new THREE.Group().add(makeDome(), makeClouds());
  #sun = new THREE.DirectionalLight("#fff2da", 2.7);

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {boolean} antialias It cannot be changed later.
   */
  constructor(canvas, antialias) {
    this.canvas = canvas;
    this.#renderer = new THREE.WebGLRenderer({ canvas, antialias });
    this.#renderer.shadowMap.enabled = true;
    this.#renderer.shadowMap.type = THREE.PCFSoftShadowMap;

    const { shadow } = this.#sun;
    shadow.mapSize.setScalar(SHADOW_PIXELS);
    shadow.normalBias = 0.04;
    Object.assign(shadow.camera, { left: -SHADOW_METRES, right: SHADOW_METRES, top: SHADOW_METRES, bottom: -SHADOW_METRES, far: 200 });

    this.scene.fog = this.#fog;
    this.scene.background = HORIZON;
    this.scene.add(this.#sky, this.#sun, this.#sun.target, new THREE.HemisphereLight("#d3e5ff", "#b0a888", 1.9));
    addEventListener("resize", () => this.#fit());
    this.#fit();
  }

  /** How many pixels a metre covers at a distance of one metre. */
  get focalPixels() {
    return (this.canvas.height * this.camera.projectionMatrix.elements[5]) / 2;
  }

  /** @param {(typeof LEVELS)[number]} level */
  setLevel(level) {
    if (level === this.level) return;
    this.level = level;
    this.#fit();
  }

  #fit() {
    const { pixelRatio, sightMetres, hasSky, hasShadows } = this.level;
    this.#renderer.setDrawingBufferSize(innerWidth, innerHeight, Math.min(pixelRatio, devicePixelRatio));
    this.#sun.castShadow = hasShadows;
    this.#sky.visible = hasSky;
    Object.assign(this.#fog, { near: 0.3 * sightMetres, far: sightMetres });
    this.camera.aspect = innerWidth / innerHeight;
    // An upright phone would otherwise show only a narrow strip.
    this.camera.fov = this.camera.aspect < 1 ? 72 : 55;
    this.camera.updateProjectionMatrix();
  }

  /** Shadows are drawn around one point. It moves in whole texels, or their edges would shimmer. @param {THREE.Vector3} focus */
  castShadowsAround(focus) {
    const texel = (2 * SHADOW_METRES) / SHADOW_PIXELS;
    const turn = this.#sun.shadow.camera.quaternion;
    const centre = this.#sun.target.position.copy(focus).applyQuaternion(turn.clone().invert());
    centre.divideScalar(texel).round().multiplyScalar(texel).applyQuaternion(turn);
    this.#sun.position.copy(centre).addScaledVector(SUN, 100);
  }

  render() {
    this.#sky.position.copy(this.camera.position);
    this.#renderer.render(this.scene, this.camera);
  }
}
