import { History, StoreFeed, type Projection } from '#libs/history';
import {
  Dispatcher,
  RunMemory,
  Runtime,
  type Assignment,
  type Clock,
  type HandlerSource,
  type RuntimeOptions,
} from '#libs/runtime';
import { Connection } from './connection.js';
import type { Called } from './journal.js';
import { SURCHARGE } from './scenario.js';
import type { World } from './world.js';

const EPOCH = 1_800_000_000_000;
const TICK_MS = 1000;

export const PARTITIONS = 2;

/** One process: the real runtime and dispatcher, on a simulated clock, store and handler. */
export class Server {
  readonly name: string;
  readonly serves: boolean;
  readonly connection: Connection;
  readonly runtime: Runtime;
  /** Those that it believes are its own. */
  readonly partitions = new Set<number>();
  readonly died: Promise<void>;
  readonly #dispatcher: Dispatcher | undefined;
  #die!: () => void;
  dead = false;
  /** Until this time the cluster takes it for dead, though it goes on. */
  expelledUntil = 0;
  /** How far its clock is off. */
  skew = 0;

  constructor(
    private readonly world: World,
    private readonly seat: number,
    projection: Projection,
    onError: (error: Error) => void,
  ) {
    const { seats, isCluster, memory, snapshotEvents, turnEvents } = world.scenario;
    this.serves = seats[seat]!;
    this.name = `server-${seat}.${world.tick()}`;
    this.died = new Promise((resolve) => (this.#die = resolve));
    this.connection = new Connection(world, this);
    const options: RuntimeOptions = {
      store: this.connection,
      presence: {
        enter: () => this.name,
        isAlive: (owner) => world.servers.some((server) => server?.name === owner),
        close: () => this.#exit(),
      },
      handlers: { has: () => true, start: this.#call },
      clock: this.#clock,
      random: world.dice.draw,
      limits: { turn_events: turnEvents },
      memory: new RunMemory({ ...memory, environment: { EDDY_MAX_HANDLERS: world.scenario.handlersMax } }),
      snapshotEvents,
      serves: this.serves,
      assignment: isCluster ? this.#assignment : undefined,
      onError,
    };
    this.runtime = new Runtime({ ...options, ...world.sabotage?.(options) });
    world.servers[seat] = this;
    if (!this.serves) return;

    const store = this.connection as never;
    const history = new History(projection, new StoreFeed(store, projection), store);
    this.#dispatcher = new Dispatcher(history.workIndex(), {
      runtimeOf: () => this.runtime,
      clock: this.#clock,
      onError,
    });
    void this.#dispatch(onError);
  }

  kill() {
    this.world.abrupt.add(this.name);
    this.#exit();
  }

  async stop() {
    const { timeline, scenario, abrupt } = this.world;
    if (this.runtime.host.claims.isStopping) return;
    if (scenario.graceMs === 0) abrupt.add(this.name);
    else timeline.after(scenario.graceMs, () => this.dead || abrupt.add(this.name));
    void this.#dispatcher?.close();
    await this.runtime.close(scenario.graceMs);
    this.#exit();
  }

  expel(ms: number) {
    this.world.abrupt.add(this.name);
    this.expelledUntil = this.world.timeline.now + ms;
  }

  /** Its runs hear of the change only after a while. */
  assign(partition: number, mine: boolean) {
    if (mine === this.partitions.has(partition)) return;
    this.partitions[mine ? 'add' : 'delete'](partition);
    const { timeline, dice } = this.world;
    timeline.after(dice.pick(0, dice.below(3000)), () => this.runtime.host.reassign());
  }

  #exit() {
    if (!this.dead) this.world.servers[this.seat] = undefined;
    this.dead = true;
    this.#die();
  }

  readonly #assignment: Assignment = {
    isAssigned: (id) => this.partitions.has(partitionOf(id)),
    isGivenAway: (id) => !this.partitions.has(partitionOf(id)),
    isMember: (owner) =>
      this.world.servers.some((server) => server?.name === owner && server.expelledUntil <= this.world.timeline.now),
  };

  /** Ticks come at random, and more seldom than on a server, where they would be most of a seed's work. */
  async #dispatch(onError: (error: Error) => void) {
    const { timeline, dice } = this.world;
    for (; !this.runtime.host.claims.isStopping; await timeline.sleep(dice.below(2 * TICK_MS)))
      await this.#dispatcher!.tick().catch(onError);
  }

  /** As with Node's timers, an alarm that is set takes no notice of a jump. */
  readonly #clock: Clock = {
    now: () => EPOCH + this.world.timeline.now + this.skew,
    setAlarm: (at, _holds, ring) => {
      const { timeline } = this.world;
      const task = timeline.after(Math.max(0, at - this.#clock.now()), () => this.dead || ring());
      return () => timeline.cancel(task);
    },
  };

  /** It pays no heed to being aborted, and may give its result twice, or time out. */
  readonly #call: HandlerSource['start'] = (call, done) => {
    const { runId, key, attempt, idempotencyKey, params, timeoutSeconds, onCharge } = call;
    const { world } = this;
    if (this.dead) return () => {};
    const called: Called = { tick: world.tick(), by: this.name, run: runId, key, attempt, idempotencyKey };
    world.calls.push(called);
    let aborted = false;
    const isLost = world.strikes('lostResult');
    const fails = isLost || params.throws || (params.flaky && attempt === 1);
    if (attempt === 2) onCharge(SURCHARGE);
    do {
      world.timeline.after(isLost ? timeoutSeconds * 1000 : world.dice.below(world.scenario.handlerMs), () => {
        if (this.dead) return;
        if (!aborted) called.returned ??= world.tick();
        done(fails ? { error: { code: isLost ? 'step_timeout' : 'step_error', message: 'boom' } } : { output: params });
      });
    } while (world.strikes('repeat'));
    return () => void (aborted = true);
  };
}

/** By the last character of the root's id. */
function partitionOf(id: string) {
  return id.split('~')[0]!.at(-1)!.charCodeAt(0) % PARTITIONS;
}
