// The names of inputs. A typing mistake in one would otherwise be a key that does nothing.

/** In the order of the standard mapping, and named as on an Xbox pad: A is the bottom one of the four. */
export const GAMEPAD_BUTTONS = "A B X Y LB RB LT RT Back Start LS RS Up Down Left Right".split(" ").map((name) => `Pad${name}`);

const PATTERNS = [
  /^(Key[A-Z]|Digit\d|F\d\d?|Numpad\w+|Intl\w+|Arrow(Up|Down|Left|Right)|(Shift|Bracket)(Left|Right))$/,
  /^(Space|Enter|Tab|Escape|Backspace|CapsLock|Insert|Delete|Home|End|PageUp|PageDown|Pause|ContextMenu)$/,
  /^(Backquote|Minus|Equal|Backslash|Semicolon|Quote|Comma|Period|Slash)$/,
  /^Ctrl\+(Shift\+)?[A-Z]$/,
  /^(Middle|Right)?(Press|Click)$/,
  /^Touch:.+$/,
];

/** @param {string} input */
export function requireInput(input) {
  if (/^(Control|Alt|Meta)(Left|Right)$/.test(input)) {
    throw new TypeError(`\`${input}\` cannot be bound: with it held, other keys are the browser's shortcuts, and Ctrl+W closes the tab`);
  }
  const isKnown = GAMEPAD_BUTTONS.includes(input) || PATTERNS.some((pattern) => pattern.test(input));
  if (!isKnown) throw new TypeError(`\`${input}\` is no input; inputs have names such as KeyE, Space, Click and PadA`);
}
