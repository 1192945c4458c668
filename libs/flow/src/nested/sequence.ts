import { getKey } from '#libs/json';
import { END, OTHER_OUTCOMES } from '../plan.js';
import type { EdgeDocument, NodeDocument } from '../schema/documents.js';
import { isFatalOutcome, outcomesOf, type NodeType } from '../schema/node-types.js';
import { stemOfHandler, type Drawing, type GivenFields, type OpenEnd } from './drawing.js';

/** A sequence is in the root frame, in a loop's body, or in a branch of a fork. The innermost of those counts. */
export type FormPlace = 'root' | 'loop' | 'fork';

/** Draws a sequence's nodes, before it returns. */
export type Draw = (sequence: Sequence) => unknown;

/** A lane says what to do on one outcome, before going on to whatever follows the node. */
export type Lanes = Record<string, Draw | undefined>;

/** A form takes its node's fields, its lanes, and a condition without which it is skipped. */
export type FormFields = GivenFields & { on?: Lanes; if?: unknown };

export type FormCase = { id?: unknown; then?: Draw; [field: string]: unknown };

type LoopMode = NodeDocument<'loop'>['loop_mode'];

/** The sequences of one frame or branch gather here the ends that do not lead to what is drawn next. */
interface Exits {
  place: FormPlace;
  /** These ends leave the loop. */
  breaks: OpenEnd[];
  /** No token takes these ends. They are led to the end of the frame or branch, which places each `fail` in it. */
  failures: OpenEnd[];
}

/** A condition that holds takes this outcome. */
export const THEN = 'case:then';

/** The structured forms wire these outcomes themselves. */
const RESERVED_OUTCOMES = new Set(['loop iterate', 'branch after']);

/**
 * Draws the structured forms, for the builder and for nested flows. A sequence's forms run one after another. Every form
 * has one way in, and all its ways out lead to what is drawn next, so regions nest as the calls do. Each form gives the
 * id that expressions read it by.
 */
export class Sequence {
  /** A sequence is closed while a sequence inside it is being drawn, and once its own body has returned. */
  #open = true;

  private constructor(
    private readonly drawing: Drawing,
    private ends: OpenEnd[],
    private readonly exits: Exits,
  ) {}

  static after(start: string, drawing: Drawing): Sequence {
    return new Sequence(drawing, [{ from: start, outcome: 'success' }], exitsOf('root'));
  }

  /** Gives the edges that end the root sequence's paths, as it stands. */
  lastEdges(start: string): EdgeDocument[] {
    return [...this.ends, ...this.exits.failures]
      .filter(({ from }) => from !== start)
      .map((end) => ({ ...end, to: END }));
  }

  /** Draws one node and its lanes. */
  node(type: NodeType, { on, ...fields }: FormFields, stem: string = type): string {
    return this.#form(type, fields, stem, (node) => this.#leave(node, on));
  }

  step(handler: string, fields: FormFields): string {
    return this.node('step', { handler, ...fields }, stemOfHandler(handler) || 'step');
  }

  set(values: Record<string, unknown>, fields: FormFields): string {
    const assignments = Object.entries(values).map(([name, expr]) => ({ name, expr }));
    return this.node('set_vars', { assignments, ...fields });
  }

  /** `extent` is the items, the condition or the count. Items are a list, or an expression for one. */
  loop(loop_mode: LoopMode, extent: unknown, body: Draw, { on, ...fields }: FormFields): string {
    const given = { loop_mode, [extentField(loop_mode, extent)]: extent, ...fields };
    return this.#form('loop', given, `${loop_mode}_loop`, (head) => {
      const exits = exitsOf('loop');
      const returns = this.#inside(head.id, 'iterate', body, exits);
      if (this.drawing.nodes.at(-1) === head)
        this.drawing.refuse('empty_body', `The body of "${head.id}" has no node. Add one.`);
      const end = this.drawing.add('loop_end', { loop_ref: head.id }, `${head.id}_end`);
      this.drawing.added.set(end.id, head.id);
      this.drawing.join([...returns, ...exits.failures], end.id);
      this.#leave(head, on);
      this.ends = this.ends.concat(exits.breaks);
    });
  }

  if(when: unknown, then: Draw, otherwise: Draw | undefined, fields: FormFields): string {
    return this.branch([{ id: 'then', when, then }], otherwise, fields, 'if');
  }

  branch(cases: readonly FormCase[], otherwise: Draw | undefined, fields: FormFields, stem?: string): string {
    const on: Lanes = { else: otherwise, ...fields.on };
    const written = cases.map(({ then, ...test }, index) => {
      const named = { ...test, id: (test.id ?? index + 1) as string | number };
      on[`case:${named.id}`] ??= then;
      return named;
    });
    const branch_mode = fields.value_expr === undefined ? 'rules' : 'value';
    return this.node('branch', { branch_mode, cases: written, ...fields, on }, stem);
  }

  /** `id` is the fork's, and the other fields are the join's. With `joinId`, the fork is named after the join. */
  fork(branches: readonly Draw[], { id, if: guard, on, ...fields }: FormFields, joinId?: string): string {
    if (branches.length === 0) this.drawing.refuse('usage', 'A fork needs at least one branch.');
    const finish = (fork: NodeDocument): void => {
      const exits = exitsOf('fork');
      const arrivals = branches.flatMap((branch) => this.#inside(fork.id, 'success', branch, exits));
      const join = this.drawing.add('join', { id: joinId, fork_ref: fork.id, ...fields }, `${fork.id}_join`);
      this.drawing.added.set(fork.id, join.id);
      this.drawing.join([...arrivals, ...exits.failures], join.id);
      this.#leave(join, on);
    };
    return this.#form('fork', { id, if: guard }, joinId === undefined ? 'fork' : `${joinId}_fork`, finish, joinId);
  }

  breakIf(when: unknown, fields: FormFields): string {
    if (this.exits.place !== 'loop') {
      this.drawing.refuse(
        'unsafe_break',
        'A break must be in a loop, and not in a fork inside it. Break after the fork.',
      );
    }
    return this.#form('branch', { cases: [{ id: 'break', when }], ...fields }, 'break_if', ({ id }) => {
      this.exits.breaks.push({ from: id, outcome: 'case:break' });
      this.ends = [{ from: id, outcome: 'else' }];
    });
  }

  end(fields: FormFields): string {
    if (this.exits.place !== 'root') {
      this.drawing.refuse(
        'end_in_body',
        'An end must be outside every loop and fork. Leave the loop by a break first, or use fail.',
      );
    }
    return this.node('end', fields);
  }

  fail(message: unknown, fields: FormFields): string {
    return this.#form('fail', { message, ...fields }, 'fail', ({ id }) => {
      this.exits.failures.push({ from: id, outcome: 'never' });
      this.ends = [];
    });
  }

  /**
   * Leads the open ends to a form's first node, through its guard if it has one. `finish` draws the rest of the form.
   * The guard is named after the first node, unless the form has another `name`.
   */
  #form(type: NodeType, given: FormFields, stem: string, finish: (node: NodeDocument) => void, name?: string): string {
    if (!this.#open) {
      this.drawing.refuse(
        'usage',
        'This block is not the one being drawn. Use the one given to the innermost body, before that returns.',
      );
    }
    if (this.ends.length === 0) {
      this.drawing.refuse(
        'unreachable',
        'Every path has ended, so no node can follow. Remove it, or put an "if" on the end or fail above it.',
      );
    }
    const { drawing } = this;
    const { id: asked, if: when, ...fields } = given;
    const id = drawing.claim(asked, stem);
    const guard = when === undefined ? undefined : this.#guard(when, name ?? id);
    drawing.join(this.ends, guard ?? id);
    if (guard) drawing.join([{ from: guard, outcome: THEN }], id);
    finish(drawing.addClaimed(type, id, fields));
    const own = drawing.added.get(id) ?? id;
    if (guard) {
      drawing.added.set(guard, own);
      this.ends.push({ from: guard, outcome: 'else' });
    }
    return own;
  }

  #guard(when: unknown, name: string): string {
    return this.drawing.add('branch', { cases: [{ id: 'then', when }] }, `${name}_if`).id;
  }

  /** Draws a node's lanes. An outcome without one goes straight on, unless it is of the kind that fails the frame. */
  #leave(node: NodeDocument, on: Lanes = {}): void {
    const isReserved = (outcome: string): boolean => RESERVED_OUTCOMES.has(`${node.type} ${outcome}`);
    const laned = Object.keys(on).filter((outcome) => on[outcome]);
    const reserved = laned.find(isReserved);
    if (reserved)
      this.drawing.refuse('usage', `"on" cannot take "${reserved}". Put its nodes in the body, or after this one.`);
    // A lane for `*` takes the outcomes that would otherwise go straight on.
    const own = laned.includes(OTHER_OUTCOMES) ? [] : this.#ownOutcomes(node);
    this.ends = outcomesOf(node, [...own, ...laned]).flatMap((outcome) => {
      const lane = getKey(on, outcome);
      if (lane) return this.#inside(node.id, outcome, lane, this.exits);
      return isFatalOutcome(node.type, outcome) || isReserved(outcome) ? [] : [{ from: node.id, outcome }];
    });
  }

  /** Gives the outcomes that a node's handler or child adds. Those that are not known yet are one `*`. */
  #ownOutcomes(node: NodeDocument): readonly string[] {
    if (node.type === 'step') return this.drawing.options.outcomesOf(node.handler) ?? [OTHER_OUTCOMES];
    return node.type === 'subflow' ? [OTHER_OUTCOMES] : [];
  }

  /** Draws a sequence behind an outcome, and gives its open ends. */
  #inside(from: string, outcome: string, body: Draw, exits: Exits): OpenEnd[] {
    const inner = new Sequence(this.drawing, [{ from, outcome }], exits);
    this.#open = false;
    body(inner);
    inner.#open = false;
    this.#open = true;
    return inner.ends;
  }
}

function exitsOf(place: FormPlace): Exits {
  return { place, breaks: [], failures: [] };
}

function extentField(mode: LoopMode, extent: unknown): string {
  if (mode === 'for_each') return typeof extent === 'string' ? 'items_expr' : 'items';
  return mode === 'count' ? 'count' : 'condition';
}
