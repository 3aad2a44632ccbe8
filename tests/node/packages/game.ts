// Uses a schema validator, a physics library, a pathfinder and a chess library, as a game would.

import { Chess } from "chess.js";
import PF from "pathfinding";
import { Box, Edge, World } from "planck";
import { z } from "zod";

export const apiVersion = 2;

const Order = z.object({ to: z.tuple([z.number().int(), z.number().int()]), site: z.url() });

const actions: Record<string, (args: any, room: any) => unknown> = {
  walk(args, room) {
    const order = Order.safeParse(args);
    if (!order.success) room.reject("bad_order", order.error.issues[0].path.join("."));
    const grid = new PF.Grid([[0, 1, 0], [0, 1, 0], [0, 0, 0]]);
    return new PF.AStarFinder().findPath(0, 0, ...order.data.to, grid).length;
  },
  drop() {
    const world = new World({ gravity: { x: 0, y: -10 } });
    world.createBody().createFixture(new Edge({ x: -9, y: 0 }, { x: 9, y: 0 }));
    const crate = world.createDynamicBody({ x: 0, y: 3 });
    crate.createFixture(new Box(0.5, 0.5), { density: 1 });
    for (let step = 0; step < 60; step++) world.step(1 / 30);
    return Math.round(crate.getPosition().y * 10) / 10;
  },
  move(move, room) {
    const chess = new Chess();
    for (const earlier of (room.state.moves ??= [])) chess.move(earlier);
    room.state.moves.push(chess.move(move).san);
    return chess.isCheckmate();
  },
};

export const onAction = (_player: unknown, name: string, args: unknown, room: unknown) => actions[name](args, room);
