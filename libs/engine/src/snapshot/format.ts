import type { Json, JsonObject } from '#libs/json';
import type { Program } from '../program.js';
import { Activation } from '../state/activation.js';
import { ListCell, MappingCell, PlainCell, type Cell } from '../state/cells.js';
import { Compensations, Undos } from '../state/compensations.js';
import { Approval, Call, EventWait, Fork, Subflow, UndoLookup, Wait } from '../state/execution-kinds.js';
import { Frame, Lane } from '../state/tree.js';
import { LinkedQueue } from '../state/linked-queue.js';
import { NodeRecord } from '../state/node-record.js';
import type { RunState } from '../state/run-state.js';
import { Change, StepResult } from '../state/step-result.js';
import { TimerHeap, Timers } from '../state/timers.js';
import { Variables } from '../state/variables.js';

/**
 * A fold as JSON: the state's objects in a table, the state itself first. It is only a cache, so it is thrown away unless
 * `shape` is this release's.
 */
export type Snapshot = { shape: string; objects: Row[] };

/** A kind from 0 up is one of `KINDS`, and its fields follow. One from -1 down is one of `CELLS`, and its value follows. */
export type Row = [kind: number, ...codes: Code[]];

/** What a field holds. `null` stands for undefined, and `[]` for null. */
export type Code =
  | string
  | number
  | boolean
  | null
  | []
  | [row: number]
  | ['value', Json]
  | ['plan', part: number]
  | ['list', Code[]]
  | ['set', Code[]]
  | ['map', [key: Json, Code][]]
  | ['fields', [name: string, Code][]]
  | ['chunks', Chunk[]];

/** A stretch of a list, in which `[]` is a gap. */
export type Chunk = ([] | [Json])[];

export type Fields = Record<string, unknown>;

/** Raise this when a field's meaning changes. A change to the fields themselves is noticed without it. */
const VERSION = 1;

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
  UndoLookup,
  Compensations,
  Undos,
  LinkedQueue,
  Timers,
  TimerHeap,
  NodeRecord,
];

const CELLS = [
  { Kind: PlainCell, of: (value: Json): Cell => new PlainCell(value) },
  { Kind: ListCell, of: (value: Json): Cell => ListCell.of(value as Json[]) },
  { Kind: MappingCell, of: (value: Json): Cell => MappingCell.of(value as JsonObject) },
];

/** These fields are given anew on restoring, and so are not stored. */
const SKIPPED = new Set(['program', 'plan', 'start', 'observer', 'waitingChanges', 'compare']);
/** These fields hold users' values, which are shared with the snapshot and not walked. */
export const VALUES = new Set([
  'params',
  'late',
  'checkpoint',
  'undoFirst',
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
/** These fields hold users' values too, but change in place. */
export const GROWING_VALUES = new Set(['buffer', 'results', 'billed']);
/** These lists of an activation go in chunks, so that the store keeps each full chunk once for all snapshots. */
export const CHUNKED = new Set(['collected', 'buffers', 'failed', 'errors']);

const kinds = new Map<unknown, number>([
  ...KINDS.map((Kind, index) => [Kind, index] as const),
  ...CELLS.map(({ Kind }, index) => [Kind, -1 - index] as const),
]);
const fieldNames = new Map<unknown, string[]>();
let shape: string | undefined;

/** Gives undefined for an object that has no row of its own. */
export function kindOf({ constructor }: object): number | undefined {
  return kinds.get(constructor);
}

/** Every field is to be overwritten, so the constructor is given nothing. */
export function blankOf(kind: number): object {
  return Reflect.construct(KINDS[kind]!, []) as object;
}

export function cellOfKind(kind: number, value: Json): Cell {
  return CELLS[-1 - kind]!.of(value);
}

export function fieldsOf(object: object): string[] {
  let names = fieldNames.get(object.constructor);
  if (!names) {
    names = Object.keys(object).filter((name) => !SKIPPED.has(name));
    fieldNames.set(object.constructor, names);
  }
  return names;
}

/**
 * The blanks are made at load. V8 has to widen a class's fields for its first blank, and at a run's first snapshot that
 * would throw away all the engine's compiled code.
 */
const BLANKS = KINDS.map((_, kind) => blankOf(kind));

/** Gives the version, and a hash of the names of all the fields. */
export function shapeOf(state: RunState): string {
  if (shape) return shape;
  const names = [state, ...BLANKS].map(fieldsOf).join(';');
  let hash = 0;
  for (const character of names) hash = (Math.imul(hash, 31) + character.charCodeAt(0)) | 0;
  return (shape = `${VERSION}.${hash}`);
}

/** Lists the parts of a plan that the state points to. */
export function partsOf({ plan }: Program): unknown[] {
  const parts: unknown[] = [plan.state];
  for (const node of plan.nodes) {
    parts.push(node);
    if (node.type === 'step' && node.compensate) parts.push(node.compensate);
    if (node.type === 'approval' && node.notify) parts.push(node.notify);
  }
  return parts;
}

/** Copies one of `GROWING_VALUES`, which the state and a snapshot must not share. */
export function shallowCopy(value: unknown): Json {
  return Array.isArray(value) ? [...(value as Json[])] : { ...(value as JsonObject) };
}
