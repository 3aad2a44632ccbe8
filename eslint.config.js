import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target/", "**/vendor/", "tests/releases/recorded/"] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "no-unused-vars": ["error", { argsIgnorePattern: "^_" }],
      "no-var": "error",
      "prefer-const": ["error", { destructuring: "all" }],
    },
  },
  // Game code runs in the room's engine, which has the language's own globals and a console.
  { languageOptions: { globals: { console: "readonly" } } },
  {
    files: ["room-client/web/**", "**/public/**", "edge-probe/**", "tests/browser/**", "tests/releases/*.test.js"],
    languageOptions: { globals: globals.browser },
  },
  { files: ["**/*.test.js", "tests/**", "**/test/**", "examples/*/backend/**", "**/*.cjs"], languageOptions: { globals: globals.node } },
];
