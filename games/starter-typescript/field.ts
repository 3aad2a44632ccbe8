const PLOTS = 24;
const GOLD_MAX = 5;

/** What a page is sent. A plot is `null` until it is dug. */
export interface View {
  plots: (number | null)[];
  gold: [player: string, gold: number][];
  winner: string | null;
}

export class Field {
  private buried: number[];
  private dug = new Set<number>();

  constructor(random: () => number) {
    this.buried = Array.from({ length: PLOTS }, () => Math.floor(random() * (GOLD_MAX + 1)));
  }

  /** Gives the gold that was there, or `null` if the plot cannot be dug. */
  dig(plot: number): number | null {
    if (!(plot in this.buried) || this.dug.has(plot)) return null;
    this.dug.add(plot);
    return this.buried[plot];
  }

  get isEmpty(): boolean {
    return this.dug.size === PLOTS;
  }

  get seen(): View["plots"] {
    return this.buried.map((gold, plot) => (this.dug.has(plot) ? gold : null));
  }
}
