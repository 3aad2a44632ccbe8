// What a room would say, for tests that play its part.

const PLACE = { tickRate: 30, assets: {} };

export const bytesOf = (message) => Buffer.from(`\0${JSON.stringify(message)}`);

export const welcome = (changes) => ({
  ...{ type: "welcome", playerId: "ada", incarnation: "one", epoch: 1, tickRate: 30, place: PLACE },
  ...{ commit: 0, lastAction: 0, maxPending: 64, outcomes: [], ...changes },
});

export const commit = (changes) => ({ type: "commit", playerId: "ada", added: [], removed: [], ...changes });

/** A binary state of epoch 1 and tick 1, with no entities. */
export const state = () => Buffer.of(2, 1, 1, 0, 0);
