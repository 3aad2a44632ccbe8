// The arena workload, written the way Colyseus 0.18 recommends: defineInput and setFixedTimestep.
import { Room } from "@colyseus/core";
import { schema, t } from "@colyseus/schema";

const Input = schema({ seq: t.uint32(), moveX: t.float32(), moveZ: t.float32(), yaw: t.float32() }, "Input");
export const Player = schema({ x: t.float32(), y: t.float32(), z: t.float32(), yaw: t.float32(), ack: t.uint32() }, "Player");
const Prop = schema({ x: t.float32(), y: t.float32(), z: t.float32() }, "Prop");
const State = schema({ players: t.map(Player), props: t.array(Prop) }, "State");

export class World extends Room {
  maxClients = 16;
  state = new State();
  tick = 0;

  onCreate() {
    this.addProps();
  }
  addProps() {
    for (let i = 0; i < 64; i++) this.state.props.push(new Prop({ x: i, y: 0, z: 0 }));
  }
  onJoin(client) {
    this.state.players.set(client.sessionId, new Player({ x: 0, y: 0, z: 0, yaw: 0, ack: 0 }));
  }
  onLeave(client) {
    this.state.players.delete(client.sessionId);
  }
  move(player, input, dt) {
    player.x += input.moveX * 5 * dt;
    player.z += input.moveZ * 5 * dt;
    player.yaw = input.yaw;
    player.ack = input.seq;
  }
  moveProps() {
    const tick = this.tick++;
    for (let i = 0; i < 8; i++) {
      const prop = this.state.props[(tick * 8 + i) % 64];
      prop.x += Math.sin(tick + i) * 0.1;
      prop.z += Math.cos(tick + i) * 0.1;
    }
  }
}

export class Arena extends World {
  inputs = this.defineInput(Input);

  onCreate() {
    super.onCreate();
    this.patchRate = 1000 / 30;
    this.setFixedTimestep(({ dt }) => {
      this.state.players.forEach((player, id) => {
        for (const input of this.inputs.get(id)) this.move(player, input, dt);
      });
      this.moveProps(dt);
    }, 30);
  }
}
