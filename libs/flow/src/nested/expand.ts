import { isJsonObject, type Json, type JsonObject } from '#libs/json';
import { below, Report, WHOLE_FLOW } from '../diagnostic.js';
import {
  BUDGET_MAX,
  flowSchema,
  NODES_MAX,
  PARALLELISM,
  PARALLELISM_MAX,
  VARS_BYTES_MAX,
} from '../schema/documents.js';
import { shown } from '../schema/reader.js';
import { Drawing, type DrawingOptions, type Misplacement } from './drawing.js';
import { EntryReader, TOO_MANY_NODES, type Entry } from './entries.js';
import { KINDS, nodeFields } from './kinds.js';
import { Origins } from './origins.js';
import { Sequence, type Draw, type FormFields } from './sequence.js';

/** An expansion is the graph that a nested flow stands for. */
export interface Expansion {
  document: JsonObject;
  /** Gives the entry that each node was added for, if the author did not write the node. */
  added: ReadonlyMap<string, string>;
  origins: Origins;
  /** Gives each entry by the id that its node got. */
  entries: ReadonlyMap<string, Entry>;
}

class Misplaced extends Error {
  constructor(
    readonly code: Misplacement,
    message: string,
  ) {
    super(message);
  }
}

/** A flow with neither form's keys counts as nested, so that a misspelt `do` is what gets reported. */
export function isNested(document: Json): document is JsonObject {
  return isJsonObject(document) && ('do' in document || !('nodes' in document || 'edges' in document));
}

/**
 * Turns a nested flow into a graph. If its shape has faults, they are reported and the graph lacks those parts. Without a
 * report the flow is a draft, and its graph keeps the entries that are unfinished or misplaced.
 */
export function expand(written: JsonObject, outcomesOf: DrawingOptions['outcomesOf'], given?: Report): Expansion {
  const report = given ?? new Report();
  const reader = new EntryReader(report, given === undefined);
  const keys = Object.keys(flowSchema().shape).filter((key) => !isGraphKey(key));
  const {
    do: list,
    start: trigger = null,
    ...settings
  } = reader.known(written, ['do', 'start', ...keys], WHOLE_FLOW, (key) =>
    isGraphKey(key) ? `A flow has "do", or else "nodes" and "edges". Remove "${key}", or "do".` : undefined,
  );
  const startFields = readStart(trigger, reader, report);
  const entries = reader.list(list, below(WHOLE_FLOW, 'do'));

  const refusal = (code: Misplacement, message: string): Error => new Misplaced(code, message);
  const drawing = new Drawing({ outcomesOf, refusal: given && refusal, reserved: reader.ids });
  const start = drawing.add('start', startFields).id;
  if (trigger === null) drawing.added.set(start, start);
  const root = Sequence.after(start, drawing);
  const drawer = new EntryDrawer(report);
  drawer.list(entries)(root);
  const { nodes, added } = drawing;
  const edges = [...drawing.edges, ...root.lastEdges(start)];
  const isTooLarge = nodes.length > NODES_MAX;
  if (isTooLarge && !report.hasErrors) report.error('schema', below(WHOLE_FLOW, 'do'), TOO_MANY_NODES);

  settings.max_total_node_executions ??= BUDGET_MAX;
  settings.max_parallelism ??= Math.min(Math.max(PARALLELISM, widthOf(entries)), PARALLELISM_MAX);
  settings.max_vars_bytes ??= VARS_BYTES_MAX;
  const graph = isTooLarge ? { nodes: [], edges: [] } : { nodes, edges };
  const document = { ...settings, ...graph } as unknown as JsonObject;
  return { document, added, entries: drawer.entries, origins: new Origins(nodes, edges, added, drawer.entries) };
}

function isGraphKey(key: string): boolean {
  return key === 'nodes' || key === 'edges';
}

function readStart(written: Json, reader: EntryReader, report: Report): FormFields {
  const spot = below(WHOLE_FLOW, 'start');
  if (isJsonObject(written)) {
    return { ...reader.known(written, nodeFields('start'), spot), id: reader.id(written.id, below(spot, 'id')) };
  }
  if (written !== null) {
    report.error('schema', spot, `"start" must be a mapping, such as {trigger: subflow}, but is ${shown(written)}.`);
  }
  return {};
}

/** Draws each entry as the structured form of its kind. */
class EntryDrawer {
  /** Gives the entry by the id that its node got. */
  readonly entries = new Map<string, Entry>();

  constructor(private readonly report: Report) {}

  list(entries: readonly Entry[]): Draw {
    return (sequence) => {
      for (const entry of entries) {
        try {
          this.entries.set(this.#draw(entry, sequence), entry);
        } catch (thrown) {
          if (!(thrown instanceof Misplaced)) throw thrown;
          // A body is empty here only because its entries had faults, and those were reported.
          if (thrown.code === 'empty_body') continue;
          this.report.error(thrown.code === 'usage' ? 'schema' : thrown.code, entry, thrown.message);
          if (thrown.code === 'unreachable') return;
        }
      }
    };
  }

  #draw({ kind, value, id, guard, body, otherwise, arms, on, ...entry }: Entry, sequence: Sequence): string {
    const fields: FormFields = { ...entry.fields, id, if: guard };
    if (on.length > 0) fields.on = Object.fromEntries(on.map(([outcome, lane]) => [outcome, this.list(lane)]));
    switch (kind) {
      case 'step':
        return sequence.step(value as string, fields);
      case 'set':
        return sequence.set(value as JsonObject, fields);
      case 'for_each':
      case 'while':
      case 'until':
      case 'repeat':
        return sequence.loop(kind === 'repeat' ? 'count' : kind, value, this.list(body), fields);
      case 'if':
        return sequence.if(value, this.list(body), this.list(otherwise), fields);
      case 'branch': {
        const cases = arms.map((arm) => ({ ...arm.fields, then: this.list(arm.entries) }));
        return sequence.branch(cases, this.list(otherwise), fields);
      }
      case 'fork':
        return sequence.fork(
          arms.map((arm) => this.list(arm.entries)),
          { ...fields, id: undefined },
          id,
        );
      case 'break_if':
        return sequence.breakIf(value, fields);
      case 'end':
        return sequence.end({ outcome: value, ...fields });
      case 'fail':
        return sequence.fail(value, fields);
      default:
        return sequence.node(KINDS[kind].type, { [KINDS[kind].field]: value, ...fields });
    }
  }
}

/** Gives how many handler calls a list of entries can ask for at once. */
function widthOf(entries: readonly Entry[]): number {
  let widest = 0;
  let monitors = 0;
  for (const { kind, fields, body, otherwise, arms, on } of entries) {
    const { max_parallel_iterations: asked, until_join } = fields;
    const ofArms = arms.map((arm) => widthOf(arm.entries));
    const widths = [
      widthOf(body) * (Number.isInteger(asked) ? (asked as number) : 1),
      ofArms.reduce((all, width) => (kind === 'fork' ? all + width : Math.max(all, width)), 0),
      widthOf(otherwise),
      ...on.map(([, lane]) => widthOf(lane)),
    ];
    if (until_join) monitors += 1;
    else widest = widths.reduce((most, width) => Math.max(most, width), widest || 1);
  }
  return widest + monitors;
}
