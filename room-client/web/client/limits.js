// What a room takes from one client, as in `lib/wire/src/limits.rs`.

export const MESSAGE_BYTES = 256 * 1024;
export const JSON_DEPTH = 32;
export const MESSAGES_PER_SECOND = 240;
export const BYTES_PER_SECOND = 1024 * 1024;
export const INPUT_DATA_BYTES = 1024;
export const NAME_BYTES = 128;
export const TILES_PER_ACTION = 10_000;
export const WORLD_RADIUS = 1e9;
