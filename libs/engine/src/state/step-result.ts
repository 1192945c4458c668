import { LazyMapping } from '#libs/expression';
import type { Json } from '#libs/json';
import type { StepError } from '../attempt.js';
import { PlainCell, type Cell } from './cells.js';
import { readCells } from './variables.js';

/** How one execution ended, which expressions read as `steps.ID`. */
export class StepResult extends LazyMapping {
  /** How many parts of the state keep the result. */
  keepers = 0;

  constructor(
    readonly key: string,
    private readonly value: Json | Change,
    readonly outcome: string | null,
    readonly error: StepError | undefined,
    /** The result counts so many bytes against the run's ceiling. */
    readonly bytes: number,
    /** The execution began at this time. */
    readonly since = 0,
  ) {
    super();
  }

  get output(): Json {
    return this.value instanceof Change ? this.value.toJson() : this.value;
  }

  get(key: string): Json | undefined {
    if (key === 'output') return this.output;
    if (key === 'outcome') return this.outcome;
    return key === 'error' ? this.error?.message : undefined;
  }

  keys(): string[] {
    return this.error ? ['output', 'outcome', 'error'] : ['output', 'outcome'];
  }
}

/** `steps.ID` as the compensation of an unsure step sees it. */
export class UnsureResult extends StepResult {
  constructor(key: string, error: StepError | undefined) {
    super(key, null, 'failure', error, 0);
  }

  override get(key: string): Json | undefined {
    return key === 'output' ? undefined : super.get(key);
  }

  override keys(): string[] {
    return super.keys().filter((key) => key !== 'output');
  }
}

/** The output of `set_vars`, which is built only when read, since it is as large as the variables. */
export class Change {
  constructor(
    private readonly before: [string, Cell | undefined][],
    private readonly after: [string, Cell | undefined][],
  ) {}

  /** The size of the replaced values, which only this change still keeps. Lists and mappings share their old versions. */
  get replacedBytes(): number {
    let bytes = 0;
    for (const cell of new Map(this.before).values()) if (cell instanceof PlainCell) bytes += cell.size;
    return bytes;
  }

  toJson(): Json {
    return { before: readCells(this.before), after: readCells(this.after) };
  }
}
