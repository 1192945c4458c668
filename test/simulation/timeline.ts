import crypto from 'node:crypto';
import timers from 'node:timers/promises';
import TinyQueue from 'tinyqueue';

interface Task {
  at: number;
  order: number;
  run?: () => void;
  unref(): Task;
}

const realTurn = timers.setImmediate;

/** Simulated time. One task runs at a time, with every promise that it settles, so the order is always the same. */
export class Timeline {
  now = 0;
  #order = 0;
  readonly #tasks = new TinyQueue<Task>([], (a, b) => a.at - b.at || a.order - b.order);

  readonly after = (ms: number, run: () => void): Task => {
    const task: Task = { at: this.now + ms, order: this.#order++, run, unref: () => task };
    this.#tasks.push(task);
    return task;
  };

  readonly cancel = (task?: Task) => void delete task?.run;

  readonly sleep = (ms: number) => new Promise<void>((resolve) => this.after(ms, resolve));

  /** Says whether `done` came to hold within so much time. The cap on tasks ends a loop that takes no time. */
  async runUntil(done: () => boolean, ms: number, tasksMax = 500_000) {
    const end = this.now + ms;
    for (await realTurn(); !done() && tasksMax-- > 0; await realTurn()) {
      if ((this.#tasks.peek()?.at ?? Infinity) > end) {
        this.now = end;
        break;
      }
      const { at, run } = this.#tasks.pop()!;
      this.now = at;
      run?.();
    }
    return done();
  }

  /** Stands in for Node's timers and random ids while `work` runs. */
  async standIn<Result>(work: () => Promise<Result>) {
    let ids = 0;
    const restores = [
      replace(globalThis, {
        setTimeout: (run: () => void, ms: number) => this.after(ms, run),
        clearTimeout: this.cancel,
        setImmediate: (run: () => void) => this.after(0, run),
      }),
      replace(timers, { setTimeout: this.sleep, setImmediate: () => this.sleep(0) }),
      replace(crypto, {
        randomUUID: () => `id-${String(++ids).padStart(12, '0')}`,
        randomBytes: (size: number) => Buffer.from(String(++ids).padStart(size, '0')),
      }),
    ];
    try {
      return await work();
    } finally {
      for (const restore of restores) restore();
    }
  }
}

function replace(target: any, fakes: object) {
  const real = Object.fromEntries(Object.keys(fakes).map((name) => [name, target[name]]));
  Object.assign(target, fakes);
  return () => Object.assign(target, real);
}
