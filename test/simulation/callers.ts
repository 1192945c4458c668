import { StoreError } from '#libs/event-store';
import { Refusal, type Runtime } from '#libs/runtime';
import type { Answered, Stored } from './journal.js';
import type { Server } from './server.js';
import type { World } from './world.js';

/**
 * The people and programs outside. They answer each approval, event wait and pause once, and ask again only after a
 * failure. So a command that is lost or wrongly refused leaves a run that never ends.
 */
export class Callers {
  /** The commands that have had no answer yet. */
  readonly pending = new Set<{ what: string }>();

  constructor(
    private readonly world: World,
    private readonly onError: (error: Error) => void,
  ) {
    world.onStored = (stored) => this.#see(stored);
  }

  start(id: string) {
    const { bundle, breakpoints } = this.world.scenario;
    do
      this.#send(`start ${id}`, (runtime) => runtime.start(() => bundle, { id, breakpoints }), {
        command: 'start',
        run: id,
      });
    while (this.world.strikes('repeat'));
  }

  /** Without a dispatcher, a new process carries on only the runs that it is asked to. */
  resumeAll() {
    for (const stream of this.world.unfinished)
      if (!stream.includes('~')) this.#send(`resume ${stream}`, (runtime) => runtime.resume(idOf(stream)));
  }

  #see({ stream, events }: Stored) {
    const { world } = this;
    const run = idOf(stream);
    const isRoot = !run.includes('~');
    // Compensations may be left for later only where a dispatcher will find them.
    const canWait = world.scenario.seats.includes(true);
    for (const { type, key, correlation, by_parent } of events) {
      if (type === 'approval_requested') this.#approve(run, key);
      if (type === 'event_wait_started') {
        const id = `${run}/${key}`;
        const emit = (runtime: Runtime) => runtime.mailboxes.emit({ event: 'ping', correlation, id, data: id });
        do this.#send(`emit ${id}`, emit, { command: 'emit', subject: id });
        while (world.strikes('repeat'));
      }
      if (type === 'run_paused' && !by_parent)
        this.#send(`go on ${run}`, (runtime) => runtime.steer(run, world.dice.pick('resume', 'resume', 'step')));
      if (type === 'run_started' && (isRoot || world.dice.chance(0.2)) && world.strikes('cancel'))
        this.#send(
          `cancel ${run}`,
          (runtime) => runtime.cancel(run, !canWait || world.dice.chance(0.7)),
          { command: 'cancel', run },
          3000,
        );
      if (type === 'run_started' && isRoot && world.strikes('pause'))
        this.#send(`pause ${run}`, (runtime) => runtime.steer(run, 'pause'), { command: 'pause', run }, 2000);
      if (type === 'run_started' && isRoot && world.dice.chance(0.3))
        this.#send(`wait for ${run}`, (_, server) => waitFor(server, run), { command: 'wait', run });
      if (type === 'run_ended' && isRoot && run.length < 6 && world.strikes('retry')) {
        const id = `re${run}`;
        this.#send(`retry ${run}`, (runtime) => runtime.retry(run, { id }), { command: 'start', run: id });
      }
    }
  }

  /** One in a child is answered there or through its parent. */
  #approve(run: string, key: string) {
    const { world } = this;
    const { parent } = world.streams.get(`run-${run}`)![0]!.events[0];
    const [id, path] = parent && world.dice.chance(0.5) ? [parent.id, `${parent.key}/${key}`] : [run, key];
    const answer = { type: 'approval_answered', key: path, decision: 'approved', payload: null, by: 'caller' } as const;
    do
      this.#send(`approve ${run} ${key}`, (runtime) => runtime.answer(id, answer), {
        command: 'approve',
        run,
        subject: key,
      });
    while (world.strikes('repeat'));
  }

  #send(
    what: string,
    call: (runtime: Runtime, server: Server) => Promise<unknown>,
    answer?: Omit<Answered, 'tick'>,
    withinMs = 700,
  ) {
    const { world } = this;
    const { dice, timeline } = world;
    const command = { what };
    this.pending.add(command);
    const ask = async () => {
      const server = dice.pick(...world.servers);
      if (!server) return false;
      try {
        await Promise.race([call(server.runtime, server), server.died]);
        if (answer && !server.dead) world.answers.push({ tick: world.tick(), ...answer });
        return !server.dead;
      } catch (error) {
        if (error instanceof Refusal) return !server.runtime.host.claims.isStopping;
        if (!(error instanceof StoreError)) this.onError(error as Error);
        return false;
      }
    };
    void (async () => {
      await timeline.sleep(dice.below(dice.pick(withinMs, withinMs / 10)));
      while (!(await ask())) await timeline.sleep(100 + dice.below(500));
      this.pending.delete(command);
    })();
  }
}

function idOf(stream: string) {
  return stream.slice('run-'.length);
}

/** A server watches by id, as for a call that waits. Another process must carry the run on for it to end. */
async function waitFor(server: Server, id: string) {
  const { runtime, serves } = server;
  const ending = await runtime.watchRun(serves ? id : await runtime.resume(id), {
    until: 'end',
    read: ({ ending }) => ending,
  });
  if (!ending) throw new StoreError('It closed.', true);
}
