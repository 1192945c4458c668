import { getKey } from '#libs/json';
import { isFatalOutcome, outcomesOf, type NodeDocument, type NodeType } from '#libs/flow';
import type { Handlers } from '#libs/handlers';
import { Refusal } from '#libs/runtime';
import type { Drawing, GivenFields, OpenEnd } from './drawing.js';
import type { Call, Expression, Fields, HandlerRef, OutcomeOf, ParamsOf, StepArguments, StepFields } from './types.js';

/** A block is in the root frame, in a loop's body, or in a branch of a fork. The innermost of those counts. */
type Place = 'root' | 'loop' | 'fork';

/** Draws a block's nodes, before it returns. */
export type Body<H extends Handlers, P extends Place> = (block: Block<H, P>) => unknown;

/** A lane says what to do on one outcome, before going on to whatever follows the node. */
interface Lanes<H extends Handlers, P extends Place, Outcome extends string = string> {
  on?: { [Key in Outcome]?: Body<H, P> };
}

type Options<H extends Handlers, P extends Place, T extends NodeType, Filled extends string = never> = Fields<
  T,
  Filled
> &
  Lanes<H, P>;

type LoopSource = 'loop_mode' | 'condition' | 'count' | 'items' | 'items_expr';
type LoopOptions<H extends Handlers, P extends Place> = Options<H, P, 'loop', LoopSource>;

type Case<H extends Handlers, P extends Place> = Partial<NodeDocument<'branch'>['cases'][number]> & {
  then?: Body<H, P>;
};

/** The structured forms wire these outcomes themselves. */
const RESERVED_OUTCOMES = new Set(['loop iterate', 'branch after']);

/**
 * A block's nodes run one after another. Every form has one way in, and all its ways out lead to what is drawn next, so
 * regions nest as the calls do.
 */
export class Block<H extends Handlers, P extends Place> {
  /** A block is closed while a block inside it is being drawn, and once its own body has returned. */
  #open = true;

  protected constructor(
    protected readonly drawing: Drawing,
    protected ends: OpenEnd[],
    private readonly place: P,
    /** These ends leave the loop that the block is in. */
    private readonly breaks: OpenEnd[] = [],
  ) {}

  /** Calls a handler. Its own outcomes go on like `success`, and `failure` fails the frame, unless `on` has them. */
  step<const Ref extends HandlerRef<H>>(
    handler: Ref,
    ...[options]: StepArguments<StepFields<H, ParamsOf<H, Ref>> & Lanes<H, P, OutcomeOf<H, Ref>>>
  ): this {
    const { on, ...fields } = (options ?? {}) as Lanes<H, P> & GivenFields;
    const node = this.#enter(() => this.drawing.addStep(handler, fields));
    return this.#leave(node, on);
  }

  /** Writes variables, in the order of the keys. */
  set(values: Record<string, Expression>, options: Options<H, P, 'set_vars', 'assignments'> = {}): this {
    const assignments = Object.entries(values).map(([name, expr]) => ({ name, expr }));
    return this.#then('set_vars', { assignments, ...options });
  }

  wait(duration: NodeDocument<'wait'>['duration'], options: Fields<'wait', 'duration'> = {}): this {
    return this.#then('wait', { duration, ...options });
  }

  approval(prompt: string, options: Options<H, P, 'approval', 'prompt' | 'notify'> & { notify?: Call<H> } = {}): this {
    return this.#then('approval', { prompt, ...options });
  }

  waitEvent(event: string, options: Options<H, P, 'wait_event', 'event'> = {}): this {
    return this.#then('wait_event', { event, ...options });
  }

  subflow(flow: string, options: Options<H, P, 'subflow', 'flow'> = {}): this {
    return this.#then('subflow', { flow, ...options });
  }

  /** `items` is a list, or an expression for one. */
  forEach(items: string | readonly unknown[], body: Body<H, 'loop'>, options: LoopOptions<H, P> = {}): this {
    const source = typeof items === 'string' ? { items_expr: items } : { items: [...items] };
    return this.#loop('for_each', source, body, options);
  }

  while(condition: Expression, body: Body<H, 'loop'>, options: LoopOptions<H, P> = {}): this {
    return this.#loop('while', { condition }, body, options);
  }

  /** Runs the body, and stops once the condition holds. */
  until(condition: Expression, body: Body<H, 'loop'>, options: LoopOptions<H, P> = {}): this {
    return this.#loop('until', { condition }, body, options);
  }

  repeat(count: Expression, body: Body<H, 'loop'>, options: LoopOptions<H, P> = {}): this {
    return this.#loop('count', { count }, body, options);
  }

  /** Takes the first case whose `when` holds or, with `value_expr`, whose `equals` matches. */
  branch(
    cases: readonly Case<H, P>[],
    options: Options<H, P, 'branch', 'cases' | 'branch_mode'> & { otherwise?: Body<H, P> } = {},
  ): this {
    const { otherwise, ...fields } = options;
    const on = { else: otherwise, ...options.on } as Record<string, Body<H, P> | undefined>;
    const written = cases.map(({ then, ...test }, index) => {
      const named = { ...test, id: test.id ?? index + 1 };
      on[`case:${named.id}`] ??= then;
      return named;
    });
    const branch_mode = fields.value_expr === undefined ? 'rules' : 'value';
    return this.#then('branch', { branch_mode, cases: written, ...fields, on });
  }

  /** Runs the branches at once, and goes on when their join fires. `id` is the fork's, and the other fields are the join's. */
  fork(branches: readonly Body<H, 'fork'>[], { id, ...join }: Options<H, P, 'join', 'fork_ref'> = {}): this {
    if (branches.length === 0) throw Refusal.of('usage', 'A fork needs at least one branch.');
    const fork = this.#enter(() => this.drawing.add('fork', { id }));
    this.ends = branches.flatMap((branch) => this.#inside(fork.id, 'success', branch, 'fork'));
    return this.#then('join', { fork_ref: fork.id, ...join }, `${fork.id}_join`);
  }

  /** Leaves the innermost loop when the condition holds, for whatever follows that loop. */
  breakIf(condition: P extends 'loop' ? Expression : never, options: { id?: string } = {}): this {
    if (this.place !== 'loop') {
      throw Refusal.of('unsafe_break', 'A break must be in a loop, and not in a fork inside it. Break after the fork.');
    }
    const fields = { cases: [{ id: 'break', when: condition }], ...options };
    const { id } = this.#enter(() => this.drawing.add('branch', fields, 'break_if'));
    this.breaks.push({ from: id, outcome: 'case:break' });
    this.ends = [{ from: id, outcome: 'else' }];
    return this;
  }

  /** Ends the run's path, with an outcome or a failure. */
  end(fields: P extends 'root' ? Fields<'end'> : never): this {
    if (this.place !== 'root') {
      throw Refusal.of('end_in_body', 'An end must be outside every loop and fork. Leave those first, as by breakIf.');
    }
    return this.#then('end', fields);
  }

  #loop(
    loop_mode: NodeDocument<'loop'>['loop_mode'],
    source: object,
    body: Body<H, 'loop'>,
    options: LoopOptions<H, P>,
  ): this {
    const { on, ...fields } = { loop_mode, ...source, ...options };
    const head = this.#enter(() => this.drawing.add('loop', fields, `${loop_mode}_loop`));
    const breaks: OpenEnd[] = [];
    const returns = this.#inside(head.id, 'iterate', body, 'loop', breaks);
    if (this.drawing.nodes.at(-1) === head)
      throw Refusal.of('empty_body', `The body of "${head.id}" has no node. Add one.`);
    this.drawing.join(returns, this.drawing.add('loop_end', { loop_ref: head.id }, `${head.id}_end`).id);
    this.#leave(head, on);
    this.ends.push(...breaks);
    return this;
  }

  #then(type: NodeType, { on, ...fields }: Lanes<H, P> & GivenFields, stem?: string): this {
    return this.#leave(
      this.#enter(() => this.drawing.add(type, fields, stem)),
      on,
    );
  }

  /** Leads the open ends to a new node. */
  #enter<Node extends NodeDocument>(add: () => Node): Node {
    if (!this.#open) {
      throw Refusal.of(
        'usage',
        'This block is not the one being drawn. Use the one given to the innermost body, before that returns.',
      );
    }
    if (this.ends.length === 0) throw Refusal.of('unreachable', 'Every path has ended, so no node can follow.');
    const node = add();
    this.drawing.join(this.ends, node.id);
    return node;
  }

  /** Draws a node's lanes. An outcome without one goes straight on, unless it is of the kind that fails the frame. */
  #leave(node: NodeDocument, on: Lanes<H, P>['on'] = {}): this {
    const isReserved = (outcome: string): boolean => RESERVED_OUTCOMES.has(`${node.type} ${outcome}`);
    const laned = Object.keys(on).filter((outcome) => on[outcome]);
    const reserved = laned.find(isReserved);
    if (reserved)
      throw Refusal.of('usage', `"on" cannot take "${reserved}". Put its nodes in the body, or after this call.`);
    this.ends = outcomesOf(node, [...this.drawing.ownOutcomes(node), ...laned]).flatMap((outcome) => {
      const lane = getKey(on, outcome);
      if (lane) return this.#inside(node.id, outcome, lane, this.place, this.breaks);
      return isFatalOutcome(node.type, outcome) || isReserved(outcome) ? [] : [{ from: node.id, outcome }];
    });
    return this;
  }

  /** Draws a block behind an outcome, and gives its open ends. */
  #inside<Inner extends Place>(
    from: string,
    outcome: string,
    body: Body<H, Inner>,
    place: Inner,
    breaks?: OpenEnd[],
  ): OpenEnd[] {
    const block = new Block<H, Inner>(this.drawing, [{ from, outcome }], place, breaks);
    this.#open = false;
    body(block);
    block.#open = false;
    this.#open = true;
    return block.ends;
  }
}
