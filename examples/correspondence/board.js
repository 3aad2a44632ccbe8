// Four in a row. A board is its columns, and a column lists its discs from the bottom up, as seats 0 and 1.

/** @typedef {number[][]} Board */

export const COLUMNS = 7;
export const ROWS = 6;
const DIRECTIONS = [[1, 0], [0, 1], [1, 1], [1, -1]];

/** @type {() => Board} */
export const emptyBoard = () => Array.from({ length: COLUMNS }, () => []);

/** @type {(board: Board) => boolean} */
export const isFull = (board) => board.every((discs) => discs.length === ROWS);

/** Whether the top disc of a column is one of four in a row. @type {(board: Board, column: number) => boolean} */
export function makesFour(board, column) {
  const row = board[column].length - 1;
  /** @type {(right: number, up: number) => number} */
  const countFrom = (right, up) => {
    let count = 0;
    while (board[column + (count + 1) * right]?.[row + (count + 1) * up] === board[column][row]) count++;
    return count;
  };
  return DIRECTIONS.some(([right, up]) => 1 + countFrom(right, up) + countFrom(-right, -up) >= 4);
}
