// Adds up what prediction costs, for `engine.clientHealth`.

/** @import { Mismatch } from "./compare.js" */

/** Reports come seldom, because a room drops those that come too fast. */
const INTERVAL_MS = 15_000;
/** A room drops a report with more rows than this. */
const ROWS_MAX = 16;

/** @typedef {{name: string, count: number, class: Mismatch, server: number[], client: number[]}} Row */

const emptyReport = () => ({
  samples: 0,
  drift: 0,
  push: 0,
  skew: 0,
  corrections: 0,
  resimMs: 0,
  deferrals: 0,
  components: /** @type {Row[]} */ ([]),
});

export class HealthWindow {
  /** The figures since the last report. */
  report = emptyReport();
  /** @type {number | undefined} */
  #since;

  /** The first mismatch of each kind is kept as its example. @param {Omit<Row, "count">} example */
  noteComponent(example) {
    const row = this.report.components.find((row) => row.name === example.name && row.class === example.class);
    if (row) row.count++;
    else if (this.report.components.length < ROWS_MAX) this.report.components.push({ ...example, count: 1 });
  }

  /** @param {number} now */
  pollReport(now) {
    this.#since ??= now;
    const windowMs = now - this.#since;
    if (windowMs < INTERVAL_MS) return undefined;
    const { report } = this;
    this.report = emptyReport();
    this.#since = now;
    // A deferred correction may land in the window after its sample.
    const corrections = Math.min(report.corrections, report.samples);
    return report.samples > 0 ? { ...report, windowMs, corrections } : undefined;
  }
}
