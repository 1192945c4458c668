import type { HandlerDeclaration } from '#libs/flow';

export interface SessionRecord {
  id: string;
  name: string;
  handlers: string[];
}

export type RosterEvent =
  /** `declared` has only the declarations that are new or have changed. */
  | { type: 'session_opened'; session: SessionRecord; declared: [string, HandlerDeclaration][] }
  /** `lost_at` is there if the worker did not stop in good order, and `steps` if the broker knew what it held. */
  | { type: 'session_ended'; id: string; lost_at?: number; steps?: string[] };

interface Loss {
  at: number;
  handlers: string[];
  steps: string[];
}

/** The steps of so many losses are kept. Of an older loss only the time is. */
const LOSSES_KEPT = 50;
/** The times of a step's offer and of a worker's loss may come from the clocks of different servers. */
const CLOCK_MARGIN_MS = 2000;

export interface RosterState {
  declarations: [string, HandlerDeclaration][];
  sessions: SessionRecord[];
  losses: Loss[];
  lostAt: [string, number][];
}

/** The handlers that workers have declared, and the workers that may be holding steps. It is a fold of stored events. */
export class Roster {
  declarations = new Map<string, HandlerDeclaration>();
  sessions = new Map<string, SessionRecord>();
  #losses: Loss[] = [];
  /** Holds the time at which a worker with each handler was last lost with steps that are not known. */
  #lostAt = new Map<string, number>();
  #served: Set<string> | undefined;
  readonly #waiting = new Map<string, Set<() => void>>();

  constructor(private readonly onDeclared: (name: string, declaration: HandlerDeclaration) => void) {}

  isServed(handler: string): boolean {
    this.#served ??= new Set([...this.sessions.values()].flatMap(({ handlers }) => handlers));
    return this.#served.has(handler);
  }

  /** Calls back when a worker next comes with the handler. Gives the function that ends the wait. */
  whenServed(handler: string, callback: () => void): () => void {
    const waiting = this.#waiting.get(handler) ?? new Set();
    this.#waiting.set(handler, waiting.add(callback));
    return () => waiting.delete(callback);
  }

  /** Whether a worker that has been lost may have had a step which was first offered at `since`. */
  mayHaveLost(id: string, handler: string, since: number): boolean {
    if ((this.#lostAt.get(handler) ?? -Infinity) >= since - CLOCK_MARGIN_MS) return true;
    return this.#losses.some(({ at, steps }) => at >= since - CLOCK_MARGIN_MS && steps.includes(id));
  }

  apply(event: RosterEvent): void {
    if (event.type === 'session_opened') {
      this.sessions.set(event.session.id, event.session);
      return this.#changed(event.declared);
    }
    const { lost_at: at, steps } = event;
    const handlers = this.sessions.get(event.id)?.handlers ?? [];
    if (at !== undefined && !steps) this.#noteTime({ at, handlers });
    if (at !== undefined && steps?.length) this.#losses = [...this.#losses, { at, handlers, steps }];
    if (this.#losses.length > LOSSES_KEPT) this.#noteTime(this.#losses.shift()!);
    this.sessions.delete(event.id);
    this.#changed([]);
  }

  save(): RosterState {
    return {
      declarations: [...this.declarations],
      sessions: [...this.sessions.values()],
      losses: this.#losses,
      lostAt: [...this.#lostAt],
    };
  }

  restore({ declarations, sessions, losses, lostAt }: RosterState): void {
    this.sessions = new Map(sessions.map((session) => [session.id, session]));
    this.#losses = losses;
    this.#lostAt = new Map(lostAt);
    this.#changed(declarations);
  }

  #noteTime({ at, handlers }: Omit<Loss, 'steps'>): void {
    for (const handler of handlers) this.#lostAt.set(handler, Math.max(at, this.#lostAt.get(handler) ?? at));
  }

  #changed(declared: [string, HandlerDeclaration][]): void {
    this.#served = undefined;
    for (const [name, declaration] of declared) {
      this.declarations.set(name, declaration);
      this.onDeclared(name, declaration);
    }
    for (const [handler, callbacks] of this.#waiting) {
      if (!this.isServed(handler)) continue;
      this.#waiting.delete(handler);
      for (const callback of callbacks) callback();
    }
  }
}
