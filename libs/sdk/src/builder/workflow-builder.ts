import { getKey } from '#libs/json';
import { Drawing, Sequence, stemOfHandler, type FlowDocument, type NodeType } from '#libs/flow';
import type { Handler, Handlers } from '#libs/handlers';
import { Refusal } from '#libs/runtime';
import { Block } from './block.js';
import { nameOfHandler } from './handler-names.js';
import type { Expression, Fields, HandlerRef, NodeRef, OutcomeOf, ParamsOf, StepFields } from './types.js';

type Section = 'inputs' | 'state' | 'outputs';
type Entry<S extends Section> = NonNullable<FlowDocument[S]>[string];

/** A builder takes the keys at the top of a flow file, other than its nodes and edges. */
export interface BuilderOptions<H extends Handlers> extends Omit<FlowDocument, 'nodes' | 'edges'> {
  /** The handlers give steps their types. The engine that runs the flow needs them too. */
  handlers?: H;
  start?: Fields<'start'>;
}

/**
 * Builds a flow in code. The structured forms of `Block` draw their own edges, from the start node on. `use`, `foreach`
 * and `node` only add a node, for `connect` to wire. Either way, the engine validates the result as it does a file.
 */
export class WorkflowBuilder<H extends Handlers = Handlers> extends Block<H, 'root'> {
  readonly start: NodeRef<'success'>;
  readonly #settings: Omit<FlowDocument, 'nodes' | 'edges'>;
  private readonly drawing: Drawing;

  constructor({ handlers = {} as H, start = {}, ...settings }: BuilderOptions<H> = {}) {
    const drawing = new Drawing({
      outcomesOf: (name) => outcomesOf(getKey(handlers, name)),
      refusal: (code, message) => Refusal.of(code, message),
    });
    const { id } = drawing.add('start', start);
    super(Sequence.after(id, drawing), handlers);
    this.drawing = drawing;
    this.start = { id };
    this.#settings = settings;
  }

  input(name: string, declaration: Entry<'inputs'> = {}): this {
    return this.#declare('inputs', name, declaration);
  }

  state(name: string, declaration: Entry<'state'> = {}): this {
    return this.#declare('state', name, declaration);
  }

  output(name: string, expression: Expression): this {
    return this.#declare('outputs', name, expression);
  }

  /** Adds a step. Any parameter may be left to a data edge or a run input. */
  use<const Ref extends HandlerRef<H>>(
    handler: Ref,
    fields?: StepFields<H, Partial<ParamsOf<H, Ref>>>,
  ): NodeRef<OutcomeOf<H, Ref>, keyof ParamsOf<H, Ref> & string> {
    const name = nameOfHandler(handler, this.handlers);
    return { id: this.drawing.add('step', { handler: name, ...fields }, stemOfHandler(name)).id };
  }

  foreach(fields: Fields<'foreach'>): NodeRef {
    return this.node('foreach', fields);
  }

  /** Adds a node of any type but `start`. */
  node<T extends Exclude<NodeType, 'start'>>(type: T, fields: Fields<T>): NodeRef {
    return { id: this.drawing.add(type, fields).id };
  }

  /** A node is given as the value that adding it returned, or by its id. `to` may be `END`. */
  connect<Outcome extends string>(
    from: NodeRef<Outcome> | string,
    outcome: NoInfer<Outcome>,
    to: NodeRef | string,
  ): this {
    this.drawing.join([{ from: idOf(from), outcome }], idOf(to));
    return this;
  }

  /** Adds a data edge, from a path in one node's output (`''` for all of it) to a step's parameter. */
  pass<Param extends string>(
    from: NodeRef | string,
    output: string,
    to: NodeRef<string, Param> | string,
    input: NoInfer<Param>,
  ): this {
    this.drawing.edges.push({ from: idOf(from), output, to: idOf(to), input });
    return this;
  }

  /** Gives the flow as it stands. Building more afterwards does not change that flow. */
  build(): FlowDocument {
    const { nodes, edges } = this.drawing;
    return { ...this.#settings, nodes: [...nodes], edges: [...edges, ...this.sequence.lastEdges(this.start.id)] };
  }

  #declare<S extends Section>(section: S, name: string, entry: Entry<S>): this {
    this.#settings[section] = { ...this.#settings[section], [name]: entry };
    return this;
  }
}

function outcomesOf(handler: Handler | undefined): readonly string[] | undefined {
  return handler && ((typeof handler === 'object' && handler.outcomes) || []);
}

function idOf(node: NodeRef | string): string {
  return typeof node === 'string' ? node : node.id;
}
