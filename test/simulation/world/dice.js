import { seededRandom } from "../../support/simulation.js";

export class Dice {
  constructor(seed) {
    this.fraction = seededRandom(seed).fraction;
    // Neighbouring seeds start alike.
    for (let warm = 0; warm < 8; warm++) this.fraction();
  }

  chance(odds) {
    return this.fraction() < odds;
  }

  between(least, most) {
    return least + Math.floor(this.fraction() * (most - least + 1));
  }

  pick(items) {
    return items[this.between(0, items.length - 1)];
  }

  /** Takes `[item, weight]` pairs. */
  weighted(pairs) {
    let left = this.fraction() * pairs.reduce((sum, [, weight]) => sum + weight, 0);
    for (const [item, weight] of pairs) {
      left -= weight;
      if (left < 0) return item;
    }
  }
}
