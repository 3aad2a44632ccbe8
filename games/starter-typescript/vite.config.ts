import { defineConfig } from "vite";

export default defineConfig({
  root: "page",
  base: "./",
  // roomd serves this folder.
  build: { outDir: "../public", emptyOutDir: true },
  // `npm run dev` serves the page itself, and leaves the rooms to `roomd up`.
  server: { proxy: { "/v1": { target: "http://127.0.0.1:7700", ws: true } } },
});
