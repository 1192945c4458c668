import { Fault, locate } from '../error.js';
import type { Evaluation, Program } from '../runtime/evaluation.js';
import type { Value } from '../runtime/value.js';
import type { Node } from '../syntax/ast.js';
import type { Analysis, HelperUse, Reference } from '../types.js';

const SOURCE_LENGTH_MAX = 1_000_000;

/** An expression compiles to a function of this type. */
export type Code = (evaluation: Evaluation) => Value;

/** A local is a name that a `for` binds. */
export interface Local {
  name: string;
  slot: number;
  isSecret: boolean;
}

/** A unit holds one expression or template while it is compiled, and gathers facts about it. */
export class Unit implements Program, Analysis {
  readonly start = 0;
  readonly end: number;
  readonly references: Reference[] = [];
  readonly helpers: HelperUse[] = [];
  readonly locals: Local[] = [];
  // These counters only grow, so comparing them before and after a part tells what that part contains.
  secretReads = 0;
  urlencodes = 0;
  nodes = 0;
  depth = 0;

  constructor(
    readonly source: string,
    private readonly compileNode: (node: Node, unit: Unit) => Code,
  ) {
    this.end = source.length;
  }

  get usesSecret(): boolean {
    return this.secretReads > 0;
  }

  compile(node: Node): Code {
    return this.compileNode(node, this);
  }

  local(name: string): Local | undefined {
    return this.locals.findLast((local) => local.name === name);
  }

  /** Runs the parsing and compiling in `body`, and turns their faults into ExpressionErrors. */
  build<T>(body: () => T): T {
    try {
      if (this.end > SOURCE_LENGTH_MAX) throw new Fault('this is longer than the limit of 1,000,000 characters');
      return body();
    } catch (error) {
      throw locate(error, this.source, this);
    }
  }
}
