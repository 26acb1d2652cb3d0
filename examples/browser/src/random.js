// Seeded random numbers, which Math.random does not offer.

const SEED_COUNT = 2 ** 32;

/** A SplitMix64 generator (Steele, Lea and Flood, 2014). */
export class RandomStream {
  #state;

  constructor(seed = Math.floor(Math.random() * SEED_COUNT)) {
    if (!Number.isSafeInteger(seed) || seed < 0) throw new RangeError(`seed must be an integer of at least 0, got ${seed}`);
    this.#state = BigInt(seed);
  }

  /** Return a number in [0, 1). */
  sampleUniform() {
    let bits = (this.#state = BigInt.asUintN(64, this.#state + 0x9e3779b97f4a7c15n));
    bits = BigInt.asUintN(64, (bits ^ (bits >> 30n)) * 0xbf58476d1ce4e5b9n);
    bits = BigInt.asUintN(64, (bits ^ (bits >> 27n)) * 0x94d049bb133111ebn);
    return Number((bits ^ (bits >> 31n)) >> 11n) / 2 ** 53;
  }

  /** Return a standard normal number, by the Box-Muller transform. */
  sampleNormal() {
    return Math.sqrt(-2 * Math.log(1 - this.sampleUniform())) * Math.cos(2 * Math.PI * this.sampleUniform());
  }

  sampleElement(values) {
    return values[Math.floor(this.sampleUniform() * values.length)];
  }
}
