// Keeps a model, a label and an emitter on each entity that has use for them.

/** @import { Client, Entity } from "roomd-client" */
/** @import { Stage } from "./stage.js" */
/** @import { Surroundings } from "./surroundings.js" */
import { byId, element } from "roomd-client/kit";
import * as THREE from "three";
import { Body } from "./body.js";
import { Emitter } from "./emitter.js";
import { Figure } from "./figure.js";

const LABEL_METRES_MAX = 50;
/** A figure that is closer to the camera than this would fill the picture. */
const HIDE_METRES = 1.1;

/** @typedef {{look: string, model?: Figure | Body, label?: HTMLElement, emitter?: Emitter}} Actor */

/** @param {Entity} entity */
const scaleOf = ({ scale }) => (typeof scale === "number" && scale > 0 ? scale : 1);

/** All that a model is made from. @param {Entity} entity */
const lookOf = (entity) => JSON.stringify([entity.physics?.collider, entity.material, entity.scale, entity.statue]);

/** @param {Entity} entity */
function makeModel(entity) {
  const { id, player, yaw, statue, physics, material } = entity;
  const isCharacter = yaw !== undefined || player !== undefined;
  if (isCharacter || statue) return new Figure({ name: player ?? id, scale: scaleOf(entity), isStatue: Boolean(statue), material });
  return physics || material ? new Body(physics?.collider, material) : undefined;
}

export class Actors {
  #stage;
  #surroundings;
  /** @type {Map<string, Actor>} */
  #shown = new Map();
  /** Models that were replaced in the last frame. Freed any sooner, they would take the shaders that their successors need. @type {(Figure | Body)[]} */
  #replaced = [];

  /**
   * @param {Stage} stage
   * @param {Surroundings} surroundings
   */
  constructor(stage, surroundings) {
    this.#stage = stage;
    this.#surroundings = surroundings;
  }

  /** @type {(client: Client, seconds: number) => void} */
  update(client, seconds) {
    for (const model of this.#replaced.splice(0)) model.dispose();
    for (const [id, { model, label, emitter }] of this.#shown) {
      if (client.entities.has(id)) continue;
      model?.removeFromParent().dispose();
      label?.remove();
      emitter?.dispose();
      this.#shown.delete(id);
    }
    for (const entity of client.entities.values()) {
      const pose = client.pose(entity.id);
      if (!pose) continue;
      const actor = this.#shown.get(entity.id) ?? { look: "" };
      this.#shown.set(entity.id, actor);
      this.#updateModel(actor, entity, pose, seconds);
      this.#updateLabel(actor, entity);
      if (entity.particles) {
        actor.emitter ??= new Emitter();
        if (!actor.emitter.points.parent) this.#stage.scene.add(actor.emitter.points);
        actor.emitter.update(entity.particles, pose, seconds, this.#stage);
      } else {
        actor.emitter?.dispose();
        actor.emitter = undefined;
      }
    }
  }

  /** The nearest prop on a ray. @type {(raycaster: THREE.Raycaster, client: Client) => {id: string, distance: number} | undefined} */
  pickProp(raycaster, client) {
    const hits = [...this.#shown].flatMap(([id, { model }]) => {
      const [hit] = model && client.entities.get(id)?.prop ? raycaster.intersectObject(model) : [];
      return hit ? [{ id, distance: hit.distance }] : [];
    });
    return hits.sort((a, b) => a.distance - b.distance)[0];
  }

  /** @type {(actor: Actor, entity: Entity, pose: {position: number[], rotation: number[]}, seconds: number) => void} */
  #updateModel(actor, entity, { position, rotation }, seconds) {
    const look = lookOf(entity);
    const isNew = look !== actor.look;
    if (isNew) {
      if (actor.model) this.#replaced.push(actor.model.removeFromParent());
      Object.assign(actor, { look, model: makeModel(entity) });
      if (actor.model) this.#stage.scene.add(actor.model);
    }
    const { model } = actor;
    if (!model) return;
    model.position.fromArray(position);
    // A character's yaw changes at once, and its figure turns after it.
    const share = model instanceof Figure && !isNew ? 1 - Math.exp(-16 * seconds) : 1;
    model.quaternion.slerp(new THREE.Quaternion().fromArray(rotation), share);
    if (!(model instanceof Figure)) return;
    model.step(seconds, (x, y, z, radius) => this.#surroundings.floorAt(x, y, z, radius));
    const head = model.position.clone().setY(model.position.y + 1.5 * model.scale.y);
    model.visible = head.distanceTo(this.#stage.camera.position) > HIDE_METRES * model.scale.y;
  }

  /** Players choose their names, so a label is only ever text. @type {(actor: Actor, entity: Entity) => void} */
  #updateLabel(actor, { player, die }) {
    const { model } = actor;
    if (!model || !(player || die)) return;
    const label = (actor.label ??= byId("labels").appendChild(element("span")));
    // A die that is being knocked over has no label until it lies still again.
    const face = model instanceof Body && model.face === die?.face ? String(model.face) : "";
    const text = player ?? face;
    if (label.textContent !== text) label.textContent = text;

    const { camera } = this.#stage;
    const point = model.position.clone().setY(model.position.y + (player ? 2 * model.scale.y : 0.5));
    const isFar = point.distanceTo(camera.position) > LABEL_METRES_MAX;
    const { x, y, z } = point.project(camera);
    label.hidden = !text || !model.visible || isFar || z > 1;
    label.style.transform = `translate(${((x + 1) / 2) * innerWidth}px, ${((1 - y) / 2) * innerHeight}px) translate(-50%, -100%)`;
  }
}
