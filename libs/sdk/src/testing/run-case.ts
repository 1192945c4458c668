import { childOf, waitingOf, type RunState, type RunView, type StepView, type WaitingEntry } from '#libs/engine';
import { localPresence, openMemoryStore } from '#libs/event-store';
import { isContainer, isJsonObject, type Json, type JsonObject } from '#libs/json';
import { Refusal, RunMemory, Runtime, type HostedRun, type OutsideEvent } from '#libs/runtime';
import { Activity } from './activity.js';
import type { CheckedCase } from './check-case.js';
import { differencesOf, valueText } from './differences.js';
import { pastRunsOf } from './past-runs.js';
import { MockedHandlers } from './mocked-handlers.js';
import { nameOfKey } from './node-names.js';
import type { Subject } from './subject.js';
import type { FlowTestResult } from './types.js';
import { VirtualClock } from './virtual-clock.js';

/** A verdict has no `result` when the case could not be run to its end. */
interface Verdict {
  result?: FlowTestResult;
  differences: string[];
}

const RUN_ID = 'test';
/** Monitors and retries are outside a flow's budget, so only this bounds them. */
const ALARMS_MAX = 250_000;

export async function runCase(subject: Subject, testCase: CheckedCase): Promise<Verdict> {
  const trial = new Trial(subject, testCase);
  try {
    return await trial.run();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { differences: error.diagnostics.map(({ code, message }) => `${code}: ${message}`) };
  } finally {
    await trial.close();
  }
}

/** One case on a runtime of its own. Whatever can happen at an instant does, before the clock moves. */
class Trial {
  readonly #activity = new Activity();
  readonly #clock: VirtualClock;
  readonly #handlers: MockedHandlers;
  readonly #store = openMemoryStore();
  readonly #presence = localPresence();
  readonly #runtime: Runtime;
  /** The events still to come, by name and correlation. */
  readonly #events = new Map<string, OutsideEvent[]>();

  constructor(
    private readonly subject: Subject,
    private readonly testCase: CheckedCase,
  ) {
    this.#clock = new VirtualClock(testCase.startedAt);
    this.#handlers = new MockedHandlers(subject, testCase, this.#clock, this.#activity);
    this.#runtime = new Runtime({
      store: this.#activity.watching(this.#store),
      presence: this.#presence,
      handlers: this.#handlers,
      clock: this.#clock,
      random: () => 0,
      failureFlows: false,
      // The trial looks at its runs in memory, so they never sleep.
      memory: new RunMemory({ bytes: Infinity, idleMs: Infinity, idleRuns: Infinity }),
      pastRuns: () => Promise.resolve(pastRunsOf(subject.names.entry.name, testCase.previous)),
    });
    for (const event of testCase.events.toReversed()) {
      const queue = this.#events.get(addressOf(event)) ?? [];
      queue.push(event);
      this.#events.set(addressOf(event), queue);
    }
  }

  async run(): Promise<Verdict> {
    const { vars, inputs } = this.testCase;
    for (const [name, value] of Object.entries(vars)) await this.#runtime.vars.set(name, value);
    const run = await this.#runtime.start(() => this.subject.bundle, { id: RUN_ID, inputs });
    const obstacles = await this.#drive(run);
    if (obstacles.length > 0) return { differences: obstacles };
    const result = { run: await this.#show(RUN_ID), calls: this.#handlers.calls };
    return { result, differences: await this.#compare(result.run) };
  }

  async close(): Promise<void> {
    await this.#runtime.close();
    this.#presence.close();
    await this.#store.close();
  }

  /** Takes the run as far as it will ever get, or says what is in the way. */
  async #drive(run: HostedRun): Promise<string[]> {
    const { unmocked } = this.#handlers;
    for (let alarms = 0; alarms <= ALARMS_MAX; alarms++) {
      do await this.#settle();
      while (unmocked.size === 0 && (await this.#answerAll(run.state)));
      if (run.error) throw run.error;
      if (unmocked.size > 0) {
        return [...unmocked].map(
          ([node, handler]) =>
            `${node}: called "${handler}" with no mock. Add one to "mocks", or list it under "real".`,
        );
      }
      if (run.state.ending || this.#waitsForEver(run.state) || !this.#clock.advance()) return [];
    }
    return [`The run was still going after ${ALARMS_MAX} timers. Make its monitors or retries less frequent.`];
  }

  async #settle(): Promise<void> {
    do await this.#activity.still();
    while (this.#clock.advance(this.#clock.now()));
  }

  /** Says whether the case had anything for what the run waits for. */
  async #answerAll(state: RunState): Promise<boolean> {
    let answered = false;
    for (const entry of waitingOf(state)) {
      if (this.#handlers.unmocked.size > 0 || !this.#isOpen(state, entry.key) || !(await this.#answer(entry))) continue;
      answered = true;
      await this.#settle();
    }
    return answered;
  }

  /** An earlier answer may have cancelled this wait. */
  #isOpen(state: RunState | undefined, key: string): boolean {
    const [first, ...rest] = key.split('/');
    if (!state || state.ending || state.open.get(first!)?.lane.cancelled !== false) return false;
    return rest.length === 0 || this.#isOpen(this.#child(state, first!), rest.join('/'));
  }

  async #answer(entry: WaitingEntry): Promise<boolean> {
    if ('handler' in entry) return false;
    if ('event' in entry) {
      const event = this.#events.get(addressOf(entry))?.pop();
      if (event) await this.#runtime.mailboxes.emit(event);
      return event !== undefined;
    }
    const { key } = entry;
    const { approvals } = this.testCase;
    // A first execution's key is also its node's name, so it is singled out as `ask#1`.
    const names = [key.replace(/(?<!#\d+)$/, '#1'), key, ...this.subject.names.covering(nameOfKey(key))];
    const answer = names.map((name) => approvals.get(name)).find(Boolean);
    const by = answer?.by ?? ('approvers' in entry ? entry.approvers![0]! : 'test');
    if (answer) await this.#runtime.answer(RUN_ID, { type: 'approval_answered', key, ...answer, by });
    return answer !== undefined;
  }

  /** A monitor keeps setting alarms, but none of them gets a waiting run any further. */
  #waitsForEver(state: RunState | undefined): boolean {
    if (!state) return true;
    if (!state.isWaiting || state.deadline < Infinity) return false;
    return [...state.asking].every(({ key, due }) => due === undefined && this.#waitsForEver(this.#child(state, key)));
  }

  #child(state: RunState, key: string): RunState | undefined {
    const id = childOf(state, key);
    return id === undefined ? undefined : this.#runtime.hosted(id)?.state;
  }

  async #show(id: string): Promise<FlowTestResult['run']> {
    return (await this.#runtime.reader.show(id, { steps: true })) as FlowTestResult['run'];
  }

  async #compare(run: FlowTestResult['run']): Promise<string[]> {
    const { expect } = this.testCase;
    const { status, ...rest } = expect;
    const names = Object.keys(expect.calls ?? {});
    const calls = Object.fromEntries(names.map((name) => [name, this.#handlers.counts.get(name) ?? 0]));
    const steps = isJsonObject(expect.steps) ? Object.fromEntries(await this.#stepsByKey(run.steps)) : run.steps;
    return [
      ...statusDifference(status, rest, run),
      ...differencesOf(rest, { ...run, calls, steps } as unknown as Json, []),
    ];
  }

  async #stepsByKey(steps: StepView[], above = ''): Promise<[string, Json][]> {
    const entries: [string, Json][][] = [];
    for (const step of steps) {
      entries.push([[above + step.key, step as unknown as Json]]);
      if (step.child)
        entries.push(await this.#stepsByKey((await this.#show(step.child)).steps, `${above}${step.key}/`));
    }
    return entries.flat();
  }
}

/** A run that did not complete is a difference unless the case asks for that, and comes with its cause. */
function statusDifference(expected: Json | undefined, others: JsonObject, run: RunView): string[] {
  const { status, error } = run;
  if (expected === undefined ? !error && isImplied(status, others) : expected === status) return [];
  const wanted = expected !== undefined ? valueText(expected) : error ? 'no failure' : '"completed"';
  return [`status: expected ${wanted}, got "${status}"${causeOf(run)}`];
}

/** Tells whether a case that names no status shows that it means this one. */
function isImplied(
  status: RunView['status'],
  { waiting, steps, halted_reason, halted_at, ended_at }: JsonObject,
): boolean {
  if (status === 'halted') return Boolean(halted_reason ?? halted_at);
  if (status !== 'waiting') return status === 'completed';
  const isOpen = (step: Json): boolean =>
    isJsonObject(step) && (step.status === 'waiting' || step.status === 'running');
  const expectsOpenStep = steps !== undefined && isContainer(steps) && Object.values(steps).some(isOpen);
  return Array.isArray(waiting) || ended_at === null || expectsOpenStep;
}

function causeOf({ error, waiting, halted_reason }: RunView): string {
  if (error) return `${error.key === null ? '' : ` at ${error.key}`} (${error.code}): ${error.message}`;
  if (halted_reason) return ` (${halted_reason})`;
  return waiting[0] ? ` at ${waiting[0].key}` : '';
}

function addressOf({ event, correlation }: { event: string; correlation: string }): string {
  return JSON.stringify([event, correlation]);
}
