import { randomUUID } from 'node:crypto';
import type { HandlerDeclaration } from '#libs/flow';
import { MIB, stringifyJson } from '#libs/json';
import type { Offer, Order } from './orders.js';
import { PassingMap } from './passing-map.js';
import { FRAME_BYTES_MAX, type Cancel, type Hello, type StepReport } from './protocol.js';
import type { Roster, RosterEvent } from './roster.js';
import { Session, type HeldStep, type Line, type WorkerView } from './session.js';
import { StepQueue } from './step-queue.js';
import { Step, type Owner } from './step.js';

export const SILENT_PERIODS_MAX = 15;
/** A step that no owner has claimed is looked up at its second tick, and again after every so many. */
const UNOWNED_TICKS = 5;

export interface BrokerOptions {
  roster: Roster;
  /** Stores an event and applies it to the roster. By default the event is only applied. */
  record?: (event: RosterEvent) => Promise<void>;
  /** Picks the ids of the steps for which no run waits any longer. */
  findUnwanted?: (ids: string[]) => Promise<string[]>;
  /** `tick` is to be called this often, for workers that send heartbeats. */
  heartbeatSeconds?: number;
  onSession?: (what: 'connected' | 'stopped' | 'lost', worker: { name: string; steps: number }) => void;
  onError?: (error: unknown) => void;
}

export interface BrokerView {
  workers: WorkerView[];
  /** Counts the steps that wait for room on a worker, by handler. */
  waiting: [handler: string, steps: number][];
}

/**
 * Hands one organisation's steps to its workers. It stores only which workers there are. Which worker has which step it
 * learns again from the workers themselves, and a step that may be on a worker waits until all of them have spoken or are lost.
 */
export class Broker {
  readonly heartbeatSeconds: number;
  readonly #steps = new PassingMap<HeldStep>();
  readonly #sessions = new Map<string, Session>();
  readonly #queue = new StepQueue();
  /** These steps may be on a worker that has not said what it holds. */
  readonly #sought = new Set<HeldStep>();
  #isLookingUp = false;
  #isClosed = false;

  constructor(private readonly options: BrokerOptions) {
    this.heartbeatSeconds = options.heartbeatSeconds ?? 1;
    for (const { id, name, handlers } of options.roster.sessions.values())
      this.#sessions.set(id, new Session(id, name, handlers));
  }

  /** Counts the steps that wait for room on a worker. */
  get waiting(): number {
    return this.#steps.values().filter(({ isQueued }) => isQueued).length;
  }

  get view(): BrokerView {
    const waiting = new Map<string, number>();
    for (const { isQueued, offer } of this.#steps.values())
      if (isQueued) waiting.set(offer!.start.handler, (waiting.get(offer!.start.handler) ?? 0) + 1);
    return { workers: Array.from(this.#sessions.values(), ({ view }) => view), waiting: [...waiting] };
  }

  // What the owners of runs ask for.

  order(owner: Owner, order: Order): void {
    if (this.#isClosed) return;
    if (order.type === 'offer') return this.#offer(owner, order);
    const step = this.#steps.get(order.id);
    if (step?.owner !== owner) return;
    switch (order.type) {
      case 'cancel':
        return this.#close(step, order);
      case 'leave':
        return this.#leave(step);
      case 'withdraw':
        return step.isQueued ? this.#return(step) : undefined;
      case 'saved':
        step.noteSaved(order.seq);
        return step.holder?.line?.writer.write(order);
      case 'interrupt':
        step.isInterrupted = true;
        return step.holder?.line?.writer.write({ type: 'interrupt', id: step.id });
    }
  }

  /** Says that an owner has gone. Its steps that are on workers go on. */
  dropOwner(owner: Owner): void {
    for (const step of this.#steps.values()) if (step.owner === owner) this.#leave(step);
  }

  // What workers say.

  /** Gives the session that a `hello` names, or else a new one once that is stored. */
  async sessionFor(hello: Hello, declared: [string, HandlerDeclaration][]): Promise<Session> {
    const known = this.#sessions.get(hello.session ?? '');
    if (known && !known.isEnding) return known;
    const { declarations } = this.options.roster;
    const record = { id: randomUUID(), name: hello.name ?? 'unnamed', handlers: declared.map(([name]) => name) };
    const session = new Session(record.id, record.name, record.handlers);
    session.isKnown = true;
    // The session is here before the roster says that its handlers are served.
    this.#sessions.set(session.id, session);
    const changed = declared.filter(([name, given]) => stringifyJson(given) !== stringifyJson(declarations.get(name)));
    await this.#record({ type: 'session_opened', session: record, declared: changed });
    return session;
  }

  /** Takes a worker's word for which steps it holds, and gives it work. */
  welcome(session: Session, line: Line, hello: Hello): void {
    if (this.#isClosed || session.isEnding) return line.close();
    const earlier = session.line;
    Object.assign(session, { line, concurrency: hello.concurrency, isKnown: true, isBusy: false, silentTicks: 0 });
    session.isDraining = hello.draining === true;
    earlier?.close();
    line.writer.write({ type: 'welcome', session: session.id, heartbeat_seconds: this.heartbeatSeconds });
    if (hello.session === session.id) this.#reconcile(session, hello);
    this.options.onSession?.('connected', { name: session.name, steps: session.steps.size });
    this.#settleSought();
    this.#serve(session);
  }

  /** Takes a heartbeat from a worker that has not sent its `hello` yet. */
  heard(id: string): void {
    const session = this.#sessions.get(id);
    if (session) session.silentTicks = 0;
  }

  /** A worker whose handlers cannot begin is given no steps, which would only use up their timeouts there. */
  noteBusy(session: Session, isBusy: boolean): void {
    if (session.isBusy === isBusy) return;
    session.isBusy = isBusy;
    this.#serve(session);
  }

  /** Counts the handlers that there would be with these. */
  countWith(names: string[]): number {
    const { declarations } = this.options.roster;
    return declarations.size + names.filter((name) => !declarations.has(name)).length;
  }

  report(session: Session, report: StepReport): void {
    const step = this.#steps.get(report.id);
    if (step?.holder !== session) return;
    if (report.type === 'result') session.finish(step);
    step.report(report);
    if (report.type === 'result') this.#serve(session);
  }

  drain(session: Session): void {
    session.isDraining = true;
    this.#serve(session);
  }

  disconnected(session: Session, line: Line): void {
    if (session.line !== line) return;
    session.line = undefined;
    for (const { id, owner } of session.steps.values()) owner?.tell({ type: 'away', id });
  }

  /** Ends a session whose worker will not come back. Its steps count as interrupted once that is stored. */
  lose(session: Session): void {
    this.#end(session, Date.now());
  }

  tick(): void {
    const unowned: string[] = [];
    for (const session of this.#sessions.values()) {
      if (++session.silentTicks > SILENT_PERIODS_MAX || this.#isStuck(session)) this.lose(session);
      else if (session.isDraining) this.#serve(session);
      for (const step of session.steps.values())
        if (!step.owner && step.ticksUnowned++ % UNOWNED_TICKS === 1) unowned.push(step.id);
    }
    if (unowned.length > 0 && !this.#isLookingUp)
      this.#closeUnwanted(unowned).catch((error) => this.options.onError?.(error));
  }

  /** The workers and the owners take their steps to the next broker. */
  close(): void {
    this.#isClosed = true;
    for (const { line } of this.#sessions.values()) line?.close();
    this.#sessions.clear();
  }

  #offer(owner: Owner, offer: Offer): void {
    const { id, start } = offer;
    let step = this.#steps.get(id);
    if (step?.owner && step.offer!.revision > offer.revision) return;
    // A worker cannot answer for a handler that it does not have.
    if (step && !step.holder?.has(start.handler)) step = void this.#close(step);
    if (!step) this.#steps.set(id, (step = new Step(id)));
    step.owner = owner;
    step.offer = offer;
    step.ticksUnowned = 0;
    if (step.holder) {
      step.holder.hold(step);
      if (step.holder.line) this.#tellTaken(step);
      step.replay();
    } else if (offer.sought) {
      this.#sought.add(step);
      this.#settle(step);
    } else this.#place(step);
  }

  /** Gives a step to the worker that has most room for it, or else queues it. */
  #place(step: HeldStep): void {
    const { handler } = step.offer!.start;
    let [best, most, isServed] = [undefined as Session | undefined, 0, false];
    for (const session of this.#sessions.values()) {
      if (!session.has(handler)) continue;
      isServed = true;
      const { room } = session;
      if (room > most && (!step.isSuspect || session.takesSuspect(step))) [best, most] = [session, room];
    }
    if (best) this.#start(best, step);
    else if (isServed) this.#queue.add(step);
    else this.#return(step);
  }

  /** Fills a worker's free places, or lets it go if it is stopping and holds nothing. */
  #serve(session: Session): void {
    if (session.isDraining && session.line && session.steps.size === 0) return this.#end(session);
    for (let step; session.room > 0 && (step = this.#queue.take(session));) this.#start(session, step);
  }

  #start(session: Session, step: HeldStep): void {
    const { id, owner, offer } = step;
    const line = stringifyJson(offer!.start);
    if (line.length > FRAME_BYTES_MAX / 3 && Buffer.byteLength(line) > FRAME_BYTES_MAX) {
      const message = `The step's parameters are over the ${FRAME_BYTES_MAX / MIB} MiB that a worker can be sent.`;
      this.#forget(step);
      return owner!.tell({ type: 'result', id, error: { message, bad_params: true } });
    }
    session.hold(step);
    step.takenAt = performance.now();
    session.line!.writer.writeLine(line);
    owner!.tell({ type: 'taken', id, ms: 0 });
  }

  #reconcile(session: Session, { running, finished }: Hello): void {
    const listed = new Map<string, number | undefined>(Object.entries(running ?? {}));
    for (const id of finished ?? []) listed.set(id, undefined);
    // These were on their way when the connection broke.
    for (const step of session.steps.values()) if (!listed.has(step.id)) this.#return(step);
    for (const [id, ms] of listed) {
      const step = this.#steps.get(id) ?? new Step<Session>(id);
      const isOwn = step.holder ? step.holder === session : !step.offer || this.#mayHold(session, step);
      if (!isOwn) {
        session.line!.writer.write(cancelOf(id));
        continue;
      }
      this.#steps.set(id, step);
      this.#sought.delete(step);
      session.hold(step);
      if (ms === undefined) session.finish(step);
      else step.takenAt = performance.now() - ms;
      if (step.isInterrupted) session.line!.writer.write({ type: 'interrupt', id });
      this.#tellTaken(step);
    }
  }

  #mayHold(session: Session, step: HeldStep): boolean {
    return this.#sought.has(step) && session.has(step.offer!.start.handler);
  }

  #tellTaken({ id, owner, isFinished, takenAt }: HeldStep): void {
    owner?.tell({ type: 'taken', id, ms: isFinished ? 0 : performance.now() - takenAt });
  }

  #settleSought(): void {
    for (const step of this.#sought) this.#settle(step);
  }

  /** A step that no worker holds was never sent, unless a worker that could have had it has been lost since. */
  #settle(step: HeldStep): void {
    const { start, since } = step.offer!;
    for (const session of this.#sessions.values()) if (!session.isKnown && session.has(start.handler)) return;
    if (!this.options.roster.mayHaveLost(step.id, start.handler, since)) return this.#return(step);
    this.#forget(step);
    step.owner!.tell({ type: 'lost', id: step.id, alone: false });
  }

  #return(step: HeldStep): void {
    this.#forget(step);
    step.owner?.tell({ type: 'returned', id: step.id, isServed: this.#isServed(step.offer!.start.handler) });
  }

  #isServed(handler: string): boolean {
    for (const session of this.#sessions.values()) if (session.has(handler)) return true;
    return false;
  }

  #leave(step: HeldStep): void {
    if (step.holder) step.owner = undefined;
    else this.#forget(step);
  }

  #close(step: HeldStep, cancel?: Cancel): void {
    const { id, holder, isFinished } = step;
    this.#forget(step);
    if (!holder) return;
    if (isFinished) holder.line?.writer.writeWithNext({ type: 'ack', id });
    else holder.line?.writer.write(cancel ?? cancelOf(id));
    this.#serve(holder);
  }

  /** A step has no owner if its run was cancelled, or its result was stored, just before a server went. */
  async #closeUnwanted(ids: string[]): Promise<void> {
    this.#isLookingUp = true;
    try {
      for (const id of (await this.options.findUnwanted?.(ids)) ?? []) {
        const step = this.#steps.get(id);
        if (step && !step.owner) this.#close(step);
      }
    } finally {
      this.#isLookingUp = false;
    }
  }

  /** A worker that sends heartbeats but no `hello` is given until every step that it may hold would have timed out. */
  #isStuck(session: Session): boolean {
    session.ticksAway = session.line ? 0 : session.ticksAway + 1;
    const seconds = (session.ticksAway - SILENT_PERIODS_MAX) * this.heartbeatSeconds;
    if (seconds <= 0) return false;
    const steps = [...session.steps.values(), ...this.#sought].filter(
      (step) => step.offer && session.has(step.offer.start.handler),
    );
    return steps.length > 0 && steps.every(({ offer }) => offer!.timeoutSeconds < seconds);
  }

  #forget(step: HeldStep): void {
    this.#steps.delete(step.id);
    this.#sought.delete(step);
    this.#queue.remove(step);
    step.holder?.drop(step);
  }

  #end(session: Session, lostAt?: number): void {
    if (session.isEnding || this.#isClosed) return;
    session.isEnding = true;
    const steps = lostAt && session.isKnown ? session.steps.values().map(({ id }) => id) : undefined;
    this.#record({ type: 'session_ended', id: session.id, lost_at: lostAt, steps }).then(
      () => this.#ended(session, lostAt !== undefined),
      (error) => {
        // The next tick tries again.
        session.isEnding = false;
        this.options.onError?.(error);
      },
    );
  }

  #ended(session: Session, isLost: boolean): void {
    if (this.#isClosed) return;
    this.#sessions.delete(session.id);
    this.options.onSession?.(isLost ? 'lost' : 'stopped', { name: session.name, steps: session.steps.size });
    for (const [step, alone] of session.steps.values().map((step) => [step, session.isOnlySuspect(step)] as const)) {
      this.#forget(step);
      step.owner?.tell({ type: 'lost', id: step.id, alone });
    }
    if (!isLost) session.line?.writer.write({ type: 'bye' });
    session.line?.close();
    this.#settleSought();
    for (const step of this.#steps.values())
      if (step.isQueued && !this.#isServed(step.offer!.start.handler)) this.#return(step);
  }

  async #record(event: RosterEvent): Promise<void> {
    const { record, roster } = this.options;
    if (record) await record(event);
    else roster.apply(event);
  }
}

function cancelOf(id: string): Cancel {
  return { type: 'cancel', id, reason: 'cancelled', message: 'The step was cancelled.' };
}
