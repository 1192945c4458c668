import { END } from '../plan.js';
import type { EdgeDocument, NodeDocument } from '../schema/documents.js';
import type { NodeType } from '../schema/node-types.js';

/** An open end is an outcome that leads to whatever is drawn next. */
export interface OpenEnd {
  from: string;
  outcome: string;
}

export type GivenFields = { id?: string; [field: string]: unknown };

/** Says why a form cannot stand where it does. */
export type Misplacement = 'usage' | 'duplicate_id' | 'unreachable' | 'unsafe_break' | 'end_in_body' | 'empty_body';

export interface DrawingOptions {
  /** Gives the outcomes that a handler adds, or undefined if the handler is not known. */
  outcomesOf: (handler: string) => readonly string[] | undefined;
  /** Makes the error that is thrown for a misplaced form. Without this, the form is drawn where it stands. */
  refusal?: (code: Misplacement, message: string) => Error;
  /** No node gets one of these ids by default, since a later node asks for it. */
  reserved?: ReadonlySet<string>;
}

/** Holds the nodes and edges of a flow that is being built. */
export class Drawing {
  readonly nodes: NodeDocument[] = [];
  readonly edges: EdgeDocument[] = [];
  /** Gives the form's own node for each node that a form needed besides. */
  readonly added = new Map<string, string>();
  readonly #ids = new Set<string>();
  /** Each stem remembers the last number put after it, so that finding a free id takes no search. */
  readonly #numbers = new Map<string, number>();

  constructor(readonly options: DrawingOptions) {}

  /** Without an id of its own, the node gets a free one that is made from `stem`. */
  add(type: NodeType, { id, ...fields }: GivenFields, stem: string = type): NodeDocument {
    return this.addClaimed(type, this.claim(id, stem), fields);
  }

  /** Takes an id for a node that is yet to be added. */
  claim(given: string | undefined, stem: string): string {
    const id = given ?? this.#freeId(stem);
    if (this.#ids.has(id)) this.refuse('duplicate_id', `An earlier node is also "${id}". Give each its own id.`);
    this.#ids.add(id);
    return id;
  }

  addClaimed(type: NodeType, id: string, fields: object): NodeDocument {
    const node = { id, type, ...fields } as NodeDocument;
    this.nodes.push(node);
    return node;
  }

  join(ends: readonly OpenEnd[], to: string): void {
    for (const end of ends) this.edges.push({ ...end, to });
  }

  refuse(code: Misplacement, message: string): void {
    if (this.options.refusal) throw this.options.refusal(code, message);
  }

  #freeId(stem: string): string {
    let id = stem;
    for (let number = this.#numbers.get(stem) ?? 1; this.#isTaken(id); id = `${stem}_${number}`) {
      this.#numbers.set(stem, ++number);
    }
    return id;
  }

  #isTaken(id: string): boolean {
    return id === END || this.#ids.has(id) || this.options.reserved?.has(id) === true;
  }
}

/** A step's id is by default its handler's name, as far as an id can spell that. */
export function stemOfHandler(handler: string): string {
  return handler.replace(/\W|^(?=\d)/g, '_');
}
