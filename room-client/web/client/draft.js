// What the room has committed, with the player's unanswered edits on top. The twin of `lib/rules/src/draft.rs`.

/** @import { Change } from "./board.js" */
/** @import { Edit } from "./edit.js" */
/** @import { Asset, Commit, Tile } from "./types.js" */
import { Board } from "./board.js";
import { isBoardAction, planEdit, stackOf } from "./edit.js";
import { History } from "./history.js";

/** Tiles that are not committed yet get ids from here up, where no room will count to. */
const FIRST_DRAFT_ID = 2 ** 52;

/**
 * Drafts are lifted off before each change to the committed board, and laid on again after it.
 * Each is known by its action, which may be any object.
 */
export class DraftBoard {
  /** The board as the player should see it. */
  board = new Board({});
  /** This player's committed steps, as far as this client has seen them. */
  #history = new History();
  /** @type {Map<object, Edit>} */
  #pending = new Map();
  /** @type {Change[]} */
  #laid = [];

  /** Shows an edit that was just sent. @type {(action: object, edit: Edit) => void} */
  propose(action, edit) {
    this.#underDrafts(() => this.#pending.set(action, edit));
  }

  /** Replaces a draft that is still unanswered. @type {(action: object, edit: Edit) => void} */
  revise(action, edit) {
    if (this.#pending.has(action)) this.propose(action, edit);
  }

  /** @param {object} action */
  withdraw(action) {
    if (this.#pending.has(action)) this.#underDrafts(() => this.#pending.delete(action));
  }

  /** Starts again from an empty board. @type {(assets: Record<string, Asset>, answered: object[]) => void} */
  handleWelcome(assets, answered) {
    this.#underDrafts(() => {
      // If commits were missed, the steps are no longer the room's.
      if (answered.filter((action) => this.#pending.delete(action)).length > 0) this.#history = new History();
      // The version goes on rising, so that a renderer cannot take a new zone for one that it has.
      this.board = Object.assign(new Board(assets), { version: this.board.version + 1 });
    });
  }

  /** @param {Tile[]} tiles */
  handlePage(tiles) {
    // Pages do not say who placed a tile, so an undo is expected to succeed.
    this.#underDrafts(() => this.board.apply({ added: tiles.map((tile) => ({ tile, isMine: true })), removed: [] }));
  }

  /** `own` is the commit's action, if this player sent it. @type {(commit: Commit, own: object | undefined) => void} */
  handleCommit(commit, own) {
    this.#underDrafts(() => {
      const added = commit.added.map((tile) => ({ tile, isMine: own !== undefined }));
      const change = { added, removed: commit.removed.flatMap((id) => this.board.get(id) ?? []) };
      this.board.apply(change);
      if (!own || !isBoardAction(commit.name)) return;
      this.#history.record(stackOf(commit.name), change);
      this.#pending.delete(own);
    });
  }

  /** @param {() => void} update */
  #underDrafts(update) {
    for (const { added, removed } of this.#laid.splice(0).reverse()) this.board.apply({ added: removed, removed: added });
    update();
    if (this.#pending.size === 0) return;
    const history = this.#history.clone();
    let nextId = FIRST_DRAFT_ID;
    for (const edit of this.#pending.values()) {
      const change = planEdit(edit, this.board, history, nextId);
      if (!change) continue;
      nextId += change.added.length;
      history.record(edit.revert, change);
      this.board.apply(change);
      this.#laid.push(change);
    }
  }
}
