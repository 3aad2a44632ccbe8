// What the room has committed, with the player's unanswered edits on top. The twin of `lib/rules/src/draft.rs`.

/** @import { Change } from "./board.js" */
/** @import { Edit } from "./edit.js" */
/** @import { Asset, BoardChanges, Commit, Tile } from "./types.js" */
import { Board } from "./board.js";
import { isBoardAction, planEdit, stackOf } from "./edit.js";
import { History } from "./history.js";

/** Tiles that are not committed yet get ids from here up, where no room will count to. */
const FIRST_DRAFT_ID = 2 ** 52;

/**
 * Drafts are reverted before each change to the committed board, and applied again after it.
 * Each is known by its action, which may be any object.
 */
export class DraftBoard {
  /** The board as the player should see it. */
  board = new Board({});
  /** This player's committed steps, as far as this client has seen them. */
  #history = new History();
  /** @type {Map<object, Edit>} */
  #pending = new Map();
  /** What the drafts have changed on `board`, in order. @type {Change[]} */
  #applied = [];

  /** Shows an edit that was just sent. @type {(action: object, edit: Edit) => void} */
  propose(action, edit) {
    this.#revertDrafts();
    this.#pending.set(action, edit);
    this.#applyDrafts();
  }

  /** Replaces a draft that is still unanswered. @type {(action: object, edit: Edit) => void} */
  revise(action, edit) {
    if (this.#pending.has(action)) this.propose(action, edit);
  }

  /** @param {object} action */
  withdraw(action) {
    if (!this.#pending.has(action)) return;
    this.#revertDrafts();
    this.#pending.delete(action);
    this.#applyDrafts();
  }

  /** Starts again from an empty board. @type {(assets: Record<string, Asset>, answered: object[]) => void} */
  handleWelcome(assets, answered) {
    this.#dropAnswered(answered);
    // The version goes on rising, so that a renderer cannot take a new zone for one that it has.
    const version = this.board.version + 1;
    this.board = new Board(assets);
    this.board.version = version;
    this.#applyDrafts();
  }

  /** Keeps the board through a move, and brings it up to date. @type {(changes: BoardChanges, answered: object[]) => void} */
  handleResume({ tiles, removed }, answered) {
    this.#dropAnswered(answered);
    // A tile that is known keeps its author. Any other is treated as on a page.
    const added = tiles.filter((tile) => !this.board.get(tile.id)).map((tile) => ({ tile, isMine: true }));
    this.board.apply({ added, removed: removed.flatMap((id) => this.board.get(id) ?? []) });
    // A page may clear its picture at each welcome, and draw again only when the version has risen.
    this.board.version++;
    this.#applyDrafts();
  }

  /** @param {Tile[]} tiles */
  handlePage(tiles) {
    this.#revertDrafts();
    // Pages do not say who placed a tile, so an undo is expected to succeed.
    const added = tiles.map((tile) => ({ tile, isMine: true }));
    this.board.apply({ added, removed: [] });
    this.#applyDrafts();
  }

  /** `own` is the commit's action, if this player sent it. @type {(commit: Commit, own: object | undefined) => void} */
  handleCommit(commit, own) {
    this.#revertDrafts();
    const added = commit.added.map((tile) => ({ tile, isMine: own !== undefined }));
    const removed = commit.removed.flatMap((id) => this.board.get(id) ?? []);
    this.board.apply({ added, removed });
    if (own && isBoardAction(commit.name)) {
      this.#history.record(stackOf(commit.name), { added, removed });
      this.#pending.delete(own);
    }
    this.#applyDrafts();
  }

  /** @param {object[]} answered */
  #dropAnswered(answered) {
    this.#revertDrafts();
    // If commits were missed, the steps are no longer the room's.
    if (answered.some((action) => this.#pending.has(action))) this.#history = new History();
    for (const action of answered) this.#pending.delete(action);
  }

  #revertDrafts() {
    for (const { added, removed } of this.#applied.reverse()) this.board.apply({ added: removed, removed: added });
    this.#applied = [];
  }

  #applyDrafts() {
    if (this.#pending.size === 0) return;
    const history = this.#history.clone();
    let nextId = FIRST_DRAFT_ID;
    for (const edit of this.#pending.values()) {
      const change = planEdit(edit, this.board, history, nextId);
      if (!change) continue;
      nextId += change.added.length;
      history.record(edit.revert, change);
      this.board.apply(change);
      this.#applied.push(change);
    }
  }
}
