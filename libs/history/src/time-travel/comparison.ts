import {
  paramsOf,
  placeOfExecution,
  Trace,
  withoutMarks,
  type Execution,
  type RunEvent,
  type RunState,
  type StepView,
} from '#libs/engine';
import { plainJson, type Json, type JsonObject } from '#libs/json';
import { copyOf, SNAPSHOT_EVENTS, type RunReader } from '#libs/runtime';
import { cursorOf, PAGE_SIZE, placeOf, type Page, type PageOptions } from '../queries/page.js';
import { Differences, type Difference } from './differences.js';

/** The executions that two runs made at one place. A side is null if its run made none there. */
export interface ComparedPair {
  node: string;
  iteration_path: number[];
  left: ComparedStep | null;
  right: ComparedStep | null;
  differences: Difference[];
  /** The pair has so many more differences than are listed. */
  more: number;
}

export type ComparedStep = Pick<StepView, 'key' | 'status' | 'reused'> & { revision: number };

export interface Comparison extends Page<ComparedPair> {
  /** These are the differences in the runs' inputs, outputs, variables and errors. */
  summary: Pick<ComparedPair, 'differences' | 'more'>;
  pairs: number;
  differing: number;
  /** These are the first few masked values that could not be compared, each after its node if it has one. */
  uncompared: string[];
}

export interface CompareOptions extends PageOptions {
  /** Lists the pairs that agree too. */
  all?: boolean;
  comparesMasked: boolean;
}

/** `given` is what the execution was called with or asked, and `wrote` is what it gave to variables. */
interface Ended {
  view: StepView;
  given: Json | undefined;
  wrote: JsonObject[] | undefined;
}

const UNCOMPARED_MAX = 20;

/** Compares every execution of two runs. The runs are folded side by side, so only what awaits its partner is held. */
export async function compareRuns(
  reader: RunReader,
  ids: [string, string],
  options: CompareOptions,
): Promise<Comparison> {
  const latest = await Promise.all(ids.map((id) => reader.find(id)));
  const states = await Promise.all(ids.map((id) => reader.begin(id)));
  const pairing = new Pairing(options, latest as [RunState, RunState]);
  const sides = states.map((state, side) => new Side(state, (place, ended) => pairing.take(side, place, ended)));
  for (let to = 1; latest.some(({ revision }) => revision > to);) {
    to += SNAPSHOT_EVENTS;
    for (const [index, side] of sides.entries())
      await reader.fold(side.state, { to: Math.min(to, latest[index]!.revision), before: (event) => side.see(event) });
  }
  for (const side of sides) side.finish();
  return pairing.finish();
}

/** Hands over each execution of one run as it ends, with its place. */
class Side {
  readonly #trace: Trace;
  readonly #open = new Map<string, { execution: Execution; start: RunEvent }>();
  #event: RunEvent;

  constructor(
    readonly state: RunState,
    private readonly take: (place: string, ended: Ended) => void,
  ) {
    this.#event = state.start;
    this.#trace = new Trace(state, (execution) =>
      Boolean(this.#open.set(execution.key, { execution, start: this.#event })),
    );
    this.#trace.keeps = (view) => (this.#hand(view), false);
  }

  see(event: RunEvent): void {
    this.#event = event;
  }

  finish(): void {
    for (const view of this.#trace.unended) this.#hand(view);
  }

  #hand(view: StepView): void {
    const { execution, start } = this.#open.get(view.key)!;
    this.#open.delete(view.key);
    // A compensation is no visit to its node, and stands where its step did.
    const place =
      execution.visit > 0
        ? placeOfExecution(execution)
        : `${view.key.replace(/#\d+/g, '')} ${view.iteration_path.join()}`;
    let given: Json | undefined = paramsOf(execution) ?? undefined;
    if (start.type === 'approval_requested') given = { prompt: start.prompt };
    if (start.type === 'event_wait_started') given = { correlation: start.correlation };
    const wrote = start.type === 'node_ran' ? start.writes?.map(([name, value]) => ({ [name]: value })) : undefined;
    this.take(place, { view, given, wrote });
  }
}

class Pairing {
  readonly #waiting = [new Map<string, Ended[]>(), new Map<string, Ended[]>()];
  readonly #uncompared = new Set<string>();
  readonly #skipped: number;
  /** The listing needs this many of the first rows, which is one more than reach the page's end. */
  readonly #needed: number;
  #rows: { order: number; pair: ComparedPair }[] = [];
  #pairs = 0;
  #differing = 0;

  constructor(
    private readonly options: CompareOptions,
    private readonly runs: [RunState, RunState],
  ) {
    this.#skipped = placeOf(options.cursor)?.[0] ?? 0;
    this.#needed = this.#skipped + (options.limit ?? PAGE_SIZE) + 1;
  }

  take(side: number, place: string, ended: Ended): void {
    const [own, others] = [this.#waiting[side]!, this.#waiting[1 - side]!];
    const partners = others.get(place);
    if (!partners) return void own.set(place, [...(own.get(place) ?? []), ended]);
    const partner = partners.shift();
    if (partners.length === 0) others.delete(place);
    if (side === 0) this.#compare(ended, partner);
    else this.#compare(partner, ended);
  }

  finish(): Comparison {
    for (const alone of this.#waiting[0]!.values()) for (const ended of alone) this.#compare(ended, undefined);
    for (const alone of this.#waiting[1]!.values()) for (const ended of alone) this.#compare(undefined, ended);
    this.#trim();
    const end = this.#needed - 1;
    return {
      summary: this.#summary(),
      pairs: this.#pairs,
      differing: this.#differing,
      uncompared: [...this.#uncompared],
      items: this.#rows.slice(this.#skipped, end).map(({ pair }) => pair),
      next_cursor: this.#rows.length > end ? cursorOf(end) : null,
    };
  }

  #summary(): Comparison['summary'] {
    const [left, right] = [copyOf(this.runs[0]), copyOf(this.runs[1])];
    return this.#differencesOf('', (found) => {
      found.add('inputs', shown(this.runs[0].start.inputs), shown(this.runs[1].start.inputs));
      // The outputs of a run that is no child are never masked.
      found.add('outputs', left.outputs, right.outputs, (left.parent ?? right.parent) !== null);
      found.add('vars', left.vars, right.vars);
      found.add('error', left.error?.message, right.error?.message);
    });
  }

  #compare(left: Ended | undefined, right: Ended | undefined): void {
    const { node, iteration_path, started_revision } = (left ?? right)!.view;
    const found = this.#differencesOf(`${node}: `, (differences) => left && right && compare(differences, left, right));
    const differs = !left || !right || left.view.status !== right.view.status || found.differences.length > 0;
    this.#pairs += 1;
    if (differs) this.#differing += 1;
    if (!differs && !this.options.all) return;
    const pair = { node, iteration_path, left: stepOf(left), right: stepOf(right), ...found };
    if (this.#rows.push({ order: started_revision, pair }) > 2 * this.#needed) this.#trim();
  }

  #differencesOf(prefix: string, gather: (differences: Differences) => void): Comparison['summary'] {
    const holdsSecrets = this.runs.some(({ holdsMasked }) => holdsMasked);
    const differences = new Differences({ comparesMasked: this.options.comparesMasked, holdsSecrets });
    gather(differences);
    for (const path of differences.uncompared)
      if (this.#uncompared.size < UNCOMPARED_MAX) this.#uncompared.add(prefix + path);
    return { differences: differences.found, more: differences.more };
  }

  #trim(): void {
    this.#rows = this.#rows.sort((a, b) => a.order - b.order).slice(0, this.#needed);
  }
}

function compare(differences: Differences, left: Ended, right: Ended): void {
  const [ours, theirs] = [left.view, right.view];
  differences.add('outcome', ours.outcome, theirs.outcome);
  differences.add('error', ours.error?.message, theirs.error?.message);
  // An execution that was reused, or that failed before it could begin, was given nothing.
  if (left.given && right.given) differences.add('params', shown(left.given), shown(right.given));
  if (ours.type === 'set_vars') {
    // Its output holds the whole variables, in which one early difference would show at every later write.
    for (let index = 0; index < Math.max(left.wrote?.length ?? 0, right.wrote?.length ?? 0); index++)
      differences.add('wrote', shown(left.wrote?.[index] ?? {}), shown(right.wrote?.[index] ?? {}));
  } else if (ours.type !== 'start') {
    // The start node's output is the request, which always differs and adds nothing to the inputs.
    differences.add('output', ours.output, theirs.output);
  }
}

function shown(value: Json): Json {
  return withoutMarks(plainJson(value));
}

function stepOf(ended: Ended | undefined): ComparedStep | null {
  if (!ended) return null;
  const { key, status, reused, started_revision, ended_revision } = ended.view;
  return { key, status, reused, revision: ended_revision ?? started_revision };
}
