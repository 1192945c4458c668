import type { Json } from '#libs/expression';
import type { EventOf } from './events.js';
import type { Program } from './program.js';
import { Activation } from './state/activation.js';
import { ListCell, MappingCell, PlainCell } from './state/cells.js';
import { Approval, Call, EventWait, Fork, Subflow, Wait } from './state/execution.js';
import { Frame, Lane, Undos } from './state/frame.js';
import { Line } from './state/line.js';
import { measure } from './state/measure.js';
import { RunState } from './state/run-state.js';
import { Change, StepResult } from './state/step-result.js';
import { TimerHeap, Timers } from './state/timers.js';
import { Variables } from './state/variables.js';

/**
 * A fold as JSON: the state's objects in a table, each as its kind and then its fields. It is only a cache, so it is
 * thrown away unless `shape` is this release's.
 */
export type Snapshot = { shape: string; objects: Json[][] };

/** Raise this when a field's meaning changes. A change to the fields themselves is noticed without it. */
const VERSION = 1;

type Fields = Record<string, unknown>;

/** Every field is overwritten afterwards, so each constructor is called with nothing. */
const KINDS = [
  Frame,
  Lane,
  Call,
  StepResult,
  Variables,
  Activation,
  Fork,
  Wait,
  Approval,
  EventWait,
  Subflow,
  Change,
  Undos,
  Line,
  Timers,
  TimerHeap,
] as unknown as (new () => Fields)[];
const CELLS = [
  (value: Json) => new PlainCell(value),
  (value: never) => ListCell.of(value),
  (value: never) => MappingCell.of(value),
];

/** Fields that are given anew, and fields that hold users' values, which are shared with the snapshot and not walked. */
const SKIPPED = new Set(['program', 'plan', 'start', 'observer', 'compare']);
const VALUES = new Set([
  'params',
  'late',
  'output',
  'passed',
  'value',
  'items',
  'started',
  'call',
  'error',
  'ending',
  'stop',
  'begun',
  'payload',
]);
/** The same, but changed in place. */
const GROWING_VALUES = new Set(['buffer', 'results', 'billed']);
/** An activation's lists, which go in chunks so that the store keeps each full chunk once for all snapshots. */
const CHUNKED = new Set(['collected', 'buffers', 'failed', 'errors']);
const CHUNK = 1024;
/** A larger value is stored once by its hash, so it adds no more than this. */
const INLINE_BYTES_MAX = 2048;
const FIELD_BYTES = 8;
const REFERENCE_BYTES = 64;

const fullChunks = new WeakMap<unknown[], Json[]>();
const fieldNames = new Map<unknown, string[]>();

function fieldsOf(object: object): string[] {
  const { constructor } = object;
  if (!fieldNames.has(constructor))
    fieldNames.set(
      constructor,
      Object.keys(object).filter((name) => !SKIPPED.has(name)),
    );
  return fieldNames.get(constructor)!;
}

function shapeOf(state: RunState): string {
  const names = [state, ...KINDS.map((Kind) => new Kind())].map(fieldsOf).join(';');
  return `${VERSION}.${[...names].reduce((hash, char) => (Math.imul(hash, 31) + char.charCodeAt(0)) | 0, 0)}`;
}

/** The parts of a plan that the state points to. */
function partsOf({ plan }: Program): unknown[] {
  return [
    plan.state,
    ...plan.nodes
      .flatMap((node) => [node, ...('compensate' in node ? [node.compensate] : 'notify' in node ? [node.notify] : [])])
      .filter(Boolean),
  ];
}

class TooLarge extends Error {}

/** Gives nothing, and gives up early, if it would take more than about `bytesMax` to store. */
export function takeSnapshot(state: RunState, bytesMax: number): Snapshot | undefined {
  const parts = new Map(partsOf(state.program).map((part, index) => [part, index]));
  const numbers = new Map<object, number>([[state, 0]]);
  let bytes = 0;

  function spend(more: number): void {
    if ((bytes += more) > bytesMax) throw new TooLarge();
  }

  function share(value: Json): Json {
    spend(Math.min(measure(value), INLINE_BYTES_MAX));
    return ['value', value];
  }

  function chunk(list: unknown[], { open }: Activation): Json {
    const unsettled = new Set([...open.keys()].map((index) => Math.floor(index / CHUNK)));
    const full = fullChunks.get(list) ?? [];
    fullChunks.set(list, full);
    const chunks = Array.from({ length: Math.ceil(list.length / CHUNK) }, (_, index) => {
      if (full[index]) return (spend(REFERENCE_BYTES), full[index]);
      const items = list
        .slice(index * CHUNK, (index + 1) * CHUNK)
        .map((item) => (item === undefined ? [] : [item as Json]));
      if (items.length === CHUNK && !unsettled.has(index)) full[index] = items;
      else spend(Math.min(measure(items), CHUNK * INLINE_BYTES_MAX));
      return items;
    });
    return ['chunks', chunks];
  }

  function encodeField(owner: object, name: string): Json {
    const value = (owner as Fields)[name];
    if (typeof value !== 'object' || value === null || value instanceof Change) return encode(value);
    if (VALUES.has(name)) return share(value as Json);
    if (GROWING_VALUES.has(name)) return share(Array.isArray(value) ? [...(value as Json[])] : { ...value });
    return owner instanceof Activation && CHUNKED.has(name) ? chunk(value as unknown[], owner) : encode(value);
  }

  function encode(value: unknown): Json {
    spend(typeof value === 'string' ? Math.min(value.length, INLINE_BYTES_MAX) : FIELD_BYTES);
    if (value === undefined) return null;
    if (value === null) return [];
    if (typeof value !== 'object') return value as Json;
    if (parts.has(value)) return ['plan', parts.get(value)!];
    if (Array.isArray(value)) return ['list', Array.from(value, encode)];
    if (value instanceof Set) return ['set', Array.from(value, encode)];
    if (value instanceof Map) return ['map', Array.from(value, ([key, item]) => [key as Json, encode(item)])];
    if (kindOf(value) === undefined)
      return ['fields', Object.keys(value).map((name) => [name, encodeField(value, name)])];
    if (!numbers.has(value)) numbers.set(value, numbers.size);
    return [numbers.get(value)!];
  }

  function row(object: object): Json[] {
    const kind = kindOf(object) ?? 0;
    if (kind >= 0) return [kind, ...fieldsOf(object).map((name) => encodeField(object, name))];
    const cell = object as PlainCell;
    if (!(cell instanceof PlainCell)) spend((cell as ListCell).size);
    return [kind, share(cell.read())];
  }

  try {
    const objects: Json[][] = [];
    // The map grows as rows are written, which walks the whole graph without recursion.
    for (const object of numbers.keys()) objects.push(row(object));
    return { shape: shapeOf(state), objects };
  } catch (error) {
    if (error instanceof TooLarge) return undefined;
    throw error;
  }
}

/** A cell's is negative. */
function kindOf({ constructor }: object): number | undefined {
  const kind = KINDS.indexOf(constructor as never);
  if (kind >= 0) return kind;
  const cell = [PlainCell, ListCell, MappingCell].indexOf(constructor as never);
  return cell >= 0 ? -1 - cell : undefined;
}

export function restoreSnapshot(
  program: Program,
  start: EventOf<'run_started'>,
  snapshot: Snapshot,
): RunState | undefined {
  const state = new RunState(program, start);
  if (snapshot.shape !== shapeOf(state)) return undefined;
  const parts = partsOf(program);
  const objects = snapshot.objects.map(([kind, first], index): object => {
    if (index === 0) return state;
    return (kind as number) < 0 ? CELLS[-1 - (kind as number)]!(decode(first!) as never) : new KINDS[kind as number]!();
  });

  function decodeField(name: string, code: Json): unknown {
    const value = decode(code);
    if (!GROWING_VALUES.has(name) || value === undefined) return value;
    return Array.isArray(value) ? [...(value as Json[])] : { ...(value as Fields) };
  }

  function decode(code: Json): unknown {
    if (!Array.isArray(code)) return code ?? undefined;
    const [tag, body] = code as [string | number | undefined, Json[] & [string, Json][]];
    switch (tag) {
      case undefined:
        return null;
      case 'value':
        return body;
      case 'plan':
        return parts[body as unknown as number];
      case 'list':
        return body.map(decode);
      case 'set':
        return new Set(body.map(decode));
      case 'map':
        return new Map((body as [Json, Json][]).map(([key, item]) => [key, decode(item)]));
      case 'fields':
        return Object.fromEntries((body as [string, Json][]).map(([name, item]) => [name, decodeField(name, item)]));
      case 'chunks': {
        const list: unknown[] = [];
        for (const items of body as Json[][][]) for (const item of items) list.push(item[0]);
        return list;
      }
      default:
        return objects[tag as number];
    }
  }

  snapshot.objects.forEach(([kind, ...codes], index) => {
    const object = objects[index] as Fields;
    if ((kind as number) >= 0)
      fieldsOf(object).forEach((name, field) => (object[name] = decodeField(name, codes[field]!)));
  });
  return state;
}
