import type * as z from 'zod/mini';
import type { JsonObject, JsonPath } from '#libs/json';
import type { Spot } from '../diagnostic.js';
import type { StepNode } from '../plan.js';
import type { flowSchema } from '../schema/documents.js';
import type { NodeSchema, NodeType } from '../schema/node-types.js';
import type { Draft, Site } from '../schema/reader.js';

/** These are a node's fields with their defaults filled in. */
export type NodeFields<T extends NodeType = NodeType> = T extends NodeType ? z.output<NodeSchema<T>> : never;

export type NodeDraft<T extends NodeType = NodeType> = T extends NodeType ? Draft<NodeFields<T>> & { type: T } : never;

export type Settings = z.output<ReturnType<typeof flowSchema>>;

export interface Graph {
  settings: Draft<Settings>;
  /** The vertices are in written order. */
  vertices: Map<string, Vertex>;
  /** These are the ids of the parked nodes, which have no vertices. */
  parked: ReadonlySet<string>;
  /** The sites are the expressions and templates of the nodes and of `outputs`. */
  sites: Site[];
}

/** A vertex is a node, with what the analysis has found out about it so far. */
export class Vertex implements Spot {
  readonly outgoing: Edge[] = [];
  readonly incoming: Edge[] = [];
  readonly dataEdges: (StepNode['data_edges'][number] & { spot: Spot })[] = [];
  /** An edge of this node is faulty, so where its paths lead is not known. */
  hasUnknownPaths = false;
  /** An edge that could not be read names this node. */
  isInUnreadEdge = false;

  /** The node's mode requires the needed fields, and ignores the idle fields. */
  readonly neededFields: string[] = [];
  readonly idleFields: string[] = [];

  /** The compiler added the node for this entry of a nested flow. Messages should not name such a node. */
  addedFor: string | undefined;
  /** Every path from this node ends at a `fail` that has no edge, so the node stays in the frame that reaches it. */
  isDoomed = false;

  /** The partner is a loop_end's loop, a join's fork, or a fork's join. */
  partner: Vertex | undefined;
  /** A node that cannot be reached has no region. */
  region: Region | undefined;
  /** A node that is reached in a second region is an error. */
  secondRegion: Region | undefined;
  /** Only a `loop` or `foreach` has a body. */
  body: Region | undefined;
  /** Each node is numbered after some node that leads to it. */
  order = -1;

  /**
   * Links are the edges that stay in the node's region. A head's links include the breaks from its body that land
   * there.
   */
  readonly links: Link[] = [];
  readonly linkedFrom: Vertex[] = [];
  /** By these edges the node, or its body, leaves the node's region. */
  readonly breaks: Edge[] = [];
  /** This is set when an iteration can finish at this node. */
  returns = false;
  /** This is the innermost fork whose join this node leads to. */
  forkedBy: Vertex | undefined;
  /** This is set when a cycle of plain edges can run the node many times. */
  repeats = false;

  constructor(
    readonly node: string,
    readonly path: JsonPath,
    readonly written: JsonObject,
    /** A node of an unknown type has no fields. */
    readonly fields: NodeDraft | undefined,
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
  /** The target is null for `END`, and undefined if no node has the name. */
  to: Vertex | null | undefined;
  entersBody: boolean;
  /** The token goes on in this region. It is undefined for a foreach's return and for a faulty edge. */
  landing: Region | undefined;
}

export interface Link {
  to: Vertex;
  edge: Edge;
}

/** A region holds the nodes of the root frame or of one body, without those of nested bodies. */
export class Region {
  readonly members: Vertex[] = [];
  readonly entries = new Set<Vertex>();
  /** The stack holds this region and those that enclose it, innermost first. */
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

/** Tells whether an outcome of a branch starts a lane, which `after` waits for. */
export function isLane({ from, outcome }: Edge): boolean {
  return from.type === 'branch' && outcome !== 'after' && outcome !== 'error';
}

export function isAfter({ from, outcome }: Edge): boolean {
  return from.type === 'branch' && outcome === 'after';
}

/** Edges that fire together get the same key. */
export function outcomeKey({ from, outcome }: Edge): string {
  return `${from.node}\n${outcome}`;
}
