import { getKey, isContainer, type Json } from '#libs/json';
import { derivationsOf, overlap, type Path } from '../derivations.js';
import type { Identity } from '../events.js';
import type { Program } from '../program.js';
import type { RunState } from '../state/run-state.js';

/**
 * Puts an earlier run's id and times in place of the present run's, where a value holds those as text. A short id can be
 * in any text by chance, so this touches only the values that the flow can have worked out from the run's identity.
 */
export class FormerText {
  readonly #derived: Path[];
  readonly #formers = new Map<string, string>();
  readonly #pattern: RegExp;
  readonly #outputs = new WeakMap<object, Json>();

  constructor({ program, identity, start }: RunState, former: Identity) {
    const sources = [['run', 'id']];
    for (const time of ['scheduled_at', 'started_at'] as const) {
      this.#formers.set(new Date(identity[time]).toISOString(), new Date(former[time]).toISOString());
      sources.push(['run', time]);
    }
    for (const [name, old] of Object.entries(former.inputs ?? {})) {
      const present = getKey(start.inputs, name);
      if (present && typeof present === 'string' && typeof old === 'string') this.#formers.set(present, old);
      sources.push(['inputs', name]);
    }
    this.#formers.set(identity.id, former.id);
    const longestFirst = [...this.#formers.keys()].sort((a, b) => b.length - a.length);
    this.#pattern = new RegExp(longestFirst.map((text) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')).join('|'), 'g');
    this.#derived = derivedFrom(program, sources);
  }

  /** Gives the value at a path as the earlier run would have had it. */
  at(path: Path, value: Json): Json {
    return this.#isDerived(path) ? this.#replace(value) : value;
  }

  /** Does the same for a node's output. A loop's output can be long and never changes, so it is gone through once. */
  ofNode(id: string, output: Json): Json {
    if (!isContainer(output)) return output;
    if (!this.#outputs.has(output)) this.#outputs.set(output, this.at(['steps', id], output));
    return this.#outputs.get(output)!;
  }

  #isDerived(path: Path): boolean {
    return this.#derived.some((derived) => overlap(derived, path));
  }

  #replace(value: Json): Json {
    if (typeof value === 'string') return value.replace(this.#pattern, (text) => this.#formers.get(text)!);
    if (!isContainer(value)) return value;
    if (Array.isArray(value)) return value.map((item) => this.#replace(item));
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [this.#replace(key), this.#replace(item)]),
    ) as Json;
  }
}

/** Gives the sources, and every path whose value can follow from them without a handler. */
function derivedFrom(program: Program, sources: Path[]): Path[] {
  const paths = [...sources];
  const open = new Set(program.plan.nodes.flatMap((node) => derivationsOf(program, node)));
  for (const path of paths) {
    for (const derivation of open) {
      if (!derivation.reads.some((read) => overlap(read, path))) continue;
      open.delete(derivation);
      paths.push(...derivation.writes);
    }
  }
  return paths;
}
