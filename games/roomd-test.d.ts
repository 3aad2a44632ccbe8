// What a game's tests import. `roomd test` runs them.

declare module "roomd:test" {
  /** Adds a test. Each gets a stage of its own, on which time passes only when a step says so. */
  export function test(name: string, body: (stage: Stage) => void | Promise<void>): void;

  export const assert: Assert;

  export interface Assert {
    ok(value: unknown, message?: string): void;
    /** Compares deeply, also maps, sets, dates and typed arrays. An instance of a class counts as its fields. */
    equal(actual: unknown, expected: unknown, message?: string): void;
    /** Within a millimetre, unless `tolerance` says otherwise. */
    near(actual: number, expected: number, tolerance?: number): void;
    /** The step must be refused by the game, with this code if one is given. */
    rejected(step: () => unknown, code?: string): void;
  }

  /** One instance, its store and its clock. */
  export interface Stage {
    /** Makes a room as a backend would, or gives the one that has this id. `KIND.NAME` is a room of that kind. */
    room<State = any>(id?: string, options?: unknown): TestRoom<State>;
    /** Lets time pass. Rooms tick, empty ones go to sleep, and alarms wake them. */
    advance(ms: number): void;
    /** Ends the instance. Its rooms are restored from their saves with fresh modules, and their players come back. */
    crash(): void;
    /** What `room.now` is, in Unix milliseconds. It starts at 2030-01-01T00:00:00Z. */
    readonly now: number;
    /** Every `room.send` so far, of all rooms. Calls between rooms are delivered by themselves. */
    readonly webhooks: Webhook[];
    /** Answers a webhook as its endpoint would, which runs `onReply`. */
    reply(webhook: Webhook, answer?: { status?: number; data?: unknown }): void;
    /** Without this, a hook that throws fails the test. */
    allowErrors(): void;
    /** The message of each `script_error` so far. */
    readonly errors: string[];
  }

  export interface TestRoom<State = any> {
    readonly id: string;
    /** A copy of `room.state` as it is saved. Instances have their fields and no methods; a player or an object has its `id`. */
    readonly state: State;
    /** What the game has closed the room with, once it has. */
    readonly closed: { result: any } | null;
    /** Every object and character, or those that have a component, the oldest first. */
    objects(component?: string): TestObject[];
    /** Seats a player, and ticks until they are welcomed. It throws if they are refused. */
    join(player: string, options?: { claims?: Record<string, unknown>; spectate?: boolean }): TestPlayer;
    /** Lets time pass until this room has ticked so many times. */
    tick(count?: number): void;
    /** Runs `onCall` as the backend would, and gives its result. It throws if the game refuses. */
    call(name: string, args?: unknown): any;
    /** Erases a player, as an operator would. */
    erase(player: string): void;
  }

  export interface TestPlayer {
    readonly id: string;
    /** The latest. */
    readonly view: any;
    /** Every event so far. */
    readonly events: { name: string; data: any }[];
    /** Why the room has closed their socket, if it has. */
    readonly closed: { code: number; reason: string } | null;
    readonly character: TestObject | null;
    /** Sends an action, ticks until it is answered, and gives its result. It throws if the game refuses. */
    act(name: string, args?: unknown): any;
    /** Sends a command, and ticks once. It throws if the game refuses. */
    command(name: string, args?: unknown): void;
    /** Sends the same input for some ticks. */
    input(controls: Controls, ticks?: number): void;
    /** Sends this input in every tick from now on, until it is given `null`. */
    hold(controls: Controls | null): void;
    /** Ends the connection, and keeps the seat. */
    disconnect(): void;
    reconnect(): void;
    /** Gives up the seat. */
    leave(): void;
  }

  export interface Controls {
    move?: [number, number];
    yaw?: number;
    jump?: boolean;
    /** For `input.seenTick`. Without it, that is the present tick. */
    seenTick?: number;
    data?: unknown;
  }

  /** Its components, by name. */
  export interface TestObject {
    id: string;
    position: [number, number, number];
    [component: string]: any;
  }

  export interface Webhook {
    id: string;
    roomId: string;
    endpoint: string;
    name: string;
    data: any;
  }
}
