import { LazyMapping, Meter, type Scope } from '#libs/expression';
import { isContainer, type Json } from '#libs/json';
import { secretMarkedIn, withoutMarks } from './marks.js';

/** These containers have no masked key. A variable changes in place, but `merge` takes no masked key. */
const plainKeyed = new WeakSet<object>();

/**
 * Notices when masked text is read. It hands out views of values, so any filter or comparison is caught, while the other
 * fields of the same mapping can be read freely.
 */
export class Watch {
  /** The secret of the first masked text that was read. */
  secret: string | undefined;

  scope(scope: Scope): Scope {
    return { get: (name) => this.view(scope.get(name)) };
  }

  view<Value extends Json | LazyMapping | undefined>(value: Value): Value {
    if (typeof value === 'string') {
      this.secret ??= secretMarkedIn(value);
      return withoutMarks(value);
    }
    if (value instanceof LazyMapping) return new WatchedMapping(value, this) as LazyMapping as Value;
    return isContainer(value) ? (new Proxy(value, this.#traps) as Value) : value;
  }

  readonly #traps: ProxyHandler<object> = {
    get: (target, key) => this.view(Reflect.get(target, key) as Json),
    ownKeys: (target) => {
      this.#readKeys(target);
      return Reflect.ownKeys(target);
    },
    getOwnPropertyDescriptor: (target, key) => {
      const descriptor = Reflect.getOwnPropertyDescriptor(target, key);
      // The key that was asked for may be one that was masked.
      if (!descriptor) this.#readKeys(target);
      return descriptor;
    },
  };

  #readKeys(container: object): void {
    if (plainKeyed.has(container)) return;
    const secret = secretMarkedIn(Object.keys(container));
    if (secret === undefined) plainKeyed.add(container);
    this.secret ??= secret;
  }
}

class WatchedMapping extends LazyMapping {
  constructor(
    private readonly mapping: LazyMapping,
    private readonly watch: Watch,
  ) {
    super();
  }

  get(key: string): Json | LazyMapping | undefined {
    return this.watch.view(this.mapping.get(key));
  }

  keys(): Iterable<string> {
    return this.mapping.keys();
  }
}

/** An evaluation that read masked text. `text` is its result, if that was text. */
export interface MaskedRead {
  secret: string;
  text?: string;
}

/** Tries an evaluation out, to learn whether it reads masked text. */
export function maskedRead(scope: Scope, evaluate: (scope: Scope) => unknown): MaskedRead | undefined {
  const watch = new Watch();
  let result: unknown;
  try {
    result = new Meter().run(() => evaluate(watch.scope(scope)));
  } catch {
    // Either the mask is the cause, or the real evaluation fails in the same way.
  }
  const { secret } = watch;
  return secret === undefined ? undefined : { secret, text: typeof result === 'string' ? result : undefined };
}
