/** Nanoseconds on a clock that all threads share, and that goes on while the process is stopped. */
export const now = (): bigint => process.hrtime.bigint();

/** For each partition, until when it is sure to be this server's; or 0 if it is another's. Threads share the memory. */
export class Leases {
  readonly #until: BigInt64Array;

  constructor(readonly memory: SharedArrayBuffer) {
    this.#until = new BigInt64Array(memory);
  }

  static of(partitions: number): Leases {
    return new Leases(new SharedArrayBuffer(partitions * BigInt64Array.BYTES_PER_ELEMENT));
  }

  get count(): number {
    return this.#until.length;
  }

  /** Those that the group last gave this server, even if their leases have run out. */
  get given(): number[] {
    return [...this.#until.keys()].filter((partition) => this.isGiven(partition));
  }

  get held(): number[] {
    return this.given.filter((partition) => this.holds(partition));
  }

  isGiven(partition: number): boolean {
    return Atomics.load(this.#until, partition) > 0n;
  }

  holds(partition: number): boolean {
    return Atomics.load(this.#until, partition) > now();
  }

  set(partitions: number[], until: bigint): void {
    for (const partition of partitions) Atomics.store(this.#until, partition, until);
  }
}
