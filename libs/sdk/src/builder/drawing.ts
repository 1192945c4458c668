import { getKey } from '#libs/json';
import { OTHER_OUTCOMES, type EdgeDocument, type NodeDocument, type NodeType } from '#libs/flow';
import type { Handler, Handlers } from '#libs/handlers';
import { Refusal } from '#libs/runtime';

/** An open end is an outcome that leads to whatever is drawn next. */
export interface OpenEnd {
  from: string;
  outcome: string;
}

export type GivenFields = { id?: string; [field: string]: unknown };

/** Holds the nodes and edges of a flow that is being built. */
export class Drawing {
  readonly nodes: NodeDocument[] = [];
  readonly edges: EdgeDocument[] = [];
  readonly #ids = new Set<string>();
  /** Each stem remembers the last number put after it, so that finding a free id takes no search. */
  readonly #numbers = new Map<string, number>();

  constructor(private readonly handlers: Handlers) {}

  /** Without an id of its own, the node gets a free one that is made from `stem`. */
  add(type: NodeType, fields: GivenFields, stem: string = type): NodeDocument {
    const { id = this.#freeId(stem), ...rest } = fields;
    if (this.#ids.has(id)) throw Refusal.of('duplicate_id', `An earlier node is also "${id}". Give each its own id.`);
    const node = { id, type, ...rest } as NodeDocument;
    this.#ids.add(id);
    this.nodes.push(node);
    return node;
  }

  addStep(handler: string | Handler, fields: GivenFields): NodeDocument<'step'> {
    const name = typeof handler === 'string' ? handler : this.#nameOf(handler);
    return this.add('step', { handler: name, ...fields }, name.replace(/\W|^(?=\d)/g, '_')) as NodeDocument<'step'>;
  }

  /** Gives the outcomes that a node's handler or child adds. Those that only the engine can know are one `*`. */
  ownOutcomes(node: NodeDocument): readonly string[] {
    if (node.type !== 'step') return node.type === 'subflow' ? [OTHER_OUTCOMES] : [];
    const handler = getKey(this.handlers, node.handler);
    if (handler === undefined) return [OTHER_OUTCOMES];
    return (typeof handler === 'object' && handler.outcomes) || [];
  }

  join(ends: readonly OpenEnd[], to: string): void {
    for (const end of ends) this.edges.push({ ...end, to });
  }

  #nameOf(handler: Handler): string {
    const name = Object.keys(this.handlers).find((key) => this.handlers[key] === handler);
    if (name !== undefined) return name;
    const message = 'A flow calls a handler by name, and this one has none. Add it to the "handlers" of the builder.';
    throw Refusal.of('unknown_handler', message);
  }

  #freeId(stem: string): string {
    let id = stem;
    for (let number = this.#numbers.get(stem) ?? 1; this.#ids.has(id); id = `${stem}_${number}`) {
      this.#numbers.set(stem, ++number);
    }
    return id;
  }
}
