// Keeps a model and a label on each character and die.

/** @import { Client, Entity } from "roomd-client" */
/** @import { Stage } from "./stage.js" */
import * as THREE from "three";
import { Figure, makeDie } from "./models.js";

const LABEL_METRES_MAX = 50;

export class Actors {
  #stage;
  /** @type {Map<string, {model: THREE.Object3D, label: HTMLElement}>} */
  #shown = new Map();

  /** @param {Stage} stage */
  constructor(stage) {
    this.#stage = stage;
  }

  /** @type {(client: Client, seconds: number) => void} */
  update(client, seconds) {
    for (const [id, { model, label }] of this.#shown) {
      if (client.entities.has(id)) continue;
      model.removeFromParent();
      if (model instanceof Figure) model.dispose();
      label.remove();
      this.#shown.delete(id);
    }
    for (const entity of client.entities.values()) {
      const pose = client.pose(entity.id);
      if (!pose || !(entity.player || entity.die)) continue;
      const { model, label } = this.#shown.get(entity.id) ?? this.#add(entity);
      const [x, y, z] = pose.position;
      if (model instanceof Figure) model.walk(Math.hypot(x - model.position.x, z - model.position.z), seconds);
      model.position.set(x, y, z);
      model.quaternion.slerp(new THREE.Quaternion(...pose.rotation), entity.die ? 1 : 1 - Math.exp(-16 * seconds));
      this.#placeLabel(label, String(entity.player ?? entity.die.face ?? ""), new THREE.Vector3(x, y + (entity.die ? 0.5 : 2), z));
    }
  }

  /** @param {Entity} entity */
  #add({ id, player }) {
    const actor = { model: player ? new Figure(player) : makeDie(), label: document.createElement("span") };
    this.#stage.scene.add(actor.model);
    document.querySelector("#labels")?.append(actor.label);
    this.#shown.set(id, actor);
    return actor;
  }

  /** Players choose their names, so a label is only ever text. @type {(label: HTMLElement, text: string, point: THREE.Vector3) => void} */
  #placeLabel(label, text, point) {
    const isFar = point.distanceTo(this.#stage.camera.position) > LABEL_METRES_MAX;
    const { x, y, z } = point.project(this.#stage.camera);
    if (label.textContent !== text) label.textContent = text;
    label.hidden = !text || isFar || z > 1;
    label.style.transform = `translate(${((x + 1) / 2) * innerWidth}px, ${((1 - y) / 2) * innerHeight}px) translate(-50%, -100%)`;
  }
}
