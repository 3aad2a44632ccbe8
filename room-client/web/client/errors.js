/** Why an action, a message or a match failed. */
export class ClientError extends Error {
  /** For `closed`, the WebSocket's close code. @type {number | undefined} */
  closeCode;
  /** For `closed`, the code that the game gave to `room.reject`, if it has refused the join. @type {string | undefined} */
  refusal;

  /**
   * @param {string} code For programs: the room's own code, or `dropped`, `closed`, `over_limit` or `queue_full`.
   * @param {string} message For people.
   */
  constructor(code, message) {
    super(message);
    this.name = "ClientError";
    this.code = code;
  }
}
