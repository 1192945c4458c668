/** Seeded draws. Each is the murmur3 finaliser of a counter, so that neighbouring seeds have nothing in common. */
export class Dice {
  #count: number;

  constructor(seed: number) {
    this.#count = mix(seed);
  }

  /** From 0 up to 1. */
  readonly draw = () => mix((this.#count = (this.#count + 0x9e3779b9) | 0)) / 2 ** 32;

  chance(probability: number) {
    return this.draw() < probability;
  }

  below(bound: number) {
    return Math.floor(this.draw() * bound);
  }

  pick<Item>(...items: Item[]) {
    return items[this.below(items.length)] as Item;
  }
}

function mix(n: number) {
  n = Math.imul(n ^ (n >>> 16), 0x85ebca6b);
  n = Math.imul(n ^ (n >>> 13), 0xc2b2ae35);
  return (n ^ (n >>> 16)) >>> 0;
}
