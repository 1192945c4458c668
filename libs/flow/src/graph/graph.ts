import type * as z from 'zod/mini';
import type { JsonObject, JsonPath } from '#libs/json';
import type { Spot } from '../diagnostic.js';
import type { StepNode } from '../plan.js';
import type { flowSchema } from '../schema/documents.js';
import type { NodeSchema, NodeType } from '../schema/node-types.js';
import type { Draft, Site } from '../schema/reader.js';

/** A node with its defaults filled in. */
export type NodeFields<T extends NodeType = NodeType> = T extends NodeType ? z.output<NodeSchema<T>> : never;

export type NodeDraft<T extends NodeType = NodeType> = T extends NodeType ? Draft<NodeFields<T>> & { type: T } : never;

export type Settings = z.output<ReturnType<typeof flowSchema>>;

export interface Graph {
  settings: Draft<Settings>;
  /** In written order. */
  vertices: Map<string, Vertex>;
  /** The expressions and templates of the nodes and of `outputs`. */
  sites: Site[];
}

/** A node, and what the analysis has found out about it so far. */
export class Vertex implements Spot {
  readonly outgoing: Edge[] = [];
  readonly incoming: Edge[] = [];
  readonly dataEdges: StepNode['data_edges'] = [];
  /** An edge of this node is faulty, so where its paths lead is not known. */
  hasUnknownPaths = false;
  /** An edge that could not be read names this node. */
  isInUnreadEdge = false;

  /** The optional fields that its mode calls for, and those that its mode leaves without effect. */
  readonly neededFields: string[] = [];
  readonly idleFields: string[] = [];

  /** A loop_end's loop, a join's fork, or a fork's join. */
  partner: Vertex | undefined;
  /** Undefined if the node cannot be reached. */
  region: Region | undefined;
  /** A second region that the node is reached in, which is an error. */
  secondRegion: Region | undefined;
  /** Only for a head. */
  body: Region | undefined;
  /** Each node is numbered after some node that leads to it. */
  order = -1;

  /** The edges within its region, where a head also stands for its body and so owns the breaks that land here. */
  readonly links: Link[] = [];
  readonly linkedFrom: Vertex[] = [];
  /** The edges by which this node, or its body, leaves its region. */
  readonly breaks: Edge[] = [];
  /** Whether an iteration can be finished from here. */
  returns = false;
  /** The innermost fork whose join this node leads to. */
  forkedBy: Vertex | undefined;
  /** Whether a hand-made cycle can bring tokens here again and again. */
  repeats = false;

  constructor(
    readonly node: string,
    readonly path: JsonPath,
    readonly written: JsonObject,
    /** Undefined if the type is unknown. */
    readonly fields: NodeDraft | undefined,
    /** Whether every field was read without a fault. */
    readonly hasValidFields: boolean,
  ) {}

  get type(): NodeType | undefined {
    return this.fields?.type;
  }

  get isHead(): boolean {
    return this.type === 'loop' || this.type === 'foreach';
  }
}

export interface Edge extends Spot {
  from: Vertex;
  outcome: string;
  /** Null for `END`, and undefined if no node has the name. */
  to: Vertex | null | undefined;
  entersBody: boolean;
  /** The region that the token goes on in. Undefined for a foreach's return and for a faulty edge. */
  landing: Region | undefined;
}

export interface Link {
  to: Vertex;
  edge: Edge;
}

/** The root frame's nodes, or one body's without those of the bodies nested in it. */
export class Region {
  readonly members: Vertex[] = [];
  readonly entries = new Set<Vertex>();
  /** This region and those round it, innermost first. */
  readonly stack: Region[];
  canBreak = false;

  constructor(
    readonly head?: Vertex,
    readonly parent?: Region,
  ) {
    this.stack = [this, ...(parent?.stack ?? [])];
  }

  get depth(): number {
    return this.stack.length - 1;
  }

  isWithin(other: Region): boolean {
    return this.stack[this.depth - other.depth] === other;
  }
}

export function successorsOf(vertex: Vertex): Vertex[] {
  return vertex.links.map(({ to }) => to);
}

/** Whether an outcome of a branch starts a lane, which `after` waits for. */
export function isLane({ from, outcome }: Edge): boolean {
  return from.type === 'branch' && outcome !== 'after' && outcome !== 'error';
}

export function isAfter({ from, outcome }: Edge): boolean {
  return from.type === 'branch' && outcome === 'after';
}

/** The same for the edges that fire together. */
export function outcomeKey({ from, outcome }: Edge): string {
  return `${from.node}\n${outcome}`;
}
