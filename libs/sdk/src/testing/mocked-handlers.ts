import { randomUUID } from 'node:crypto';
import type { AttemptResult } from '#libs/engine';
import { plainJson } from '#libs/json';
import type { HandlerCall, StartAttempt, WorkerCall } from '#libs/handlers';
import type { Clock, HandlerSource } from '#libs/runtime';
import type { Activity } from './activity.js';
import type { CheckedCase, CheckedMock } from './check-case.js';
import { nameOfKey } from './node-names.js';
import type { Subject } from './subject.js';
import type { CallMade } from './types.js';

/** These touch nothing outside the run, so they need no mock. */
const HARMLESS = new Set(['echo', 'log', 'merge']);

/** Answers each attempt of a case from its mocks, or from a real handler where the case allows that. */
export class MockedHandlers implements HandlerSource {
  readonly calls: CallMade[] = [];
  /** Attempts, under each name that covers them. */
  readonly counts = new Map<string, number>();
  /** The calls that had no mock, by node. They are never answered. */
  readonly unmocked = new Map<string, string>();
  readonly #used = new Map<string, number>();

  constructor(
    private readonly subject: Subject,
    private readonly testCase: CheckedCase,
    private readonly clock: Clock,
    private readonly activity: Activity,
  ) {}

  has(): boolean {
    return true;
  }

  readonly start: StartAttempt = (call, done) => {
    const { mocks, real } = this.testCase;
    const { handler, attempt } = call;
    const key = this.#keyOf(call);
    const node = nameOfKey(key);
    const names = this.subject.names.covering(node);
    this.calls.push({ node, key, attempt, handler, params: plainJson(call.params) });
    for (const name of names) increment(this.counts, name);

    const name = names.find((candidate) => mocks.has(candidate) || real.has(candidate));
    const series = name === undefined ? undefined : mocks.get(name);
    if (series) return this.#play(series[increment(this.#used, name!) - 1] ?? series.at(-1)!, call, done);
    if (name !== undefined || HARMLESS.has(handler) || this.subject.registry.emits(handler))
      return this.#callReal(call, done);
    this.unmocked.set(node, handler);
    return () => {};
  };

  /** The key as the first run would show it, with those of the subflows above it. */
  #keyOf({ runId, key }: HandlerCall): string {
    // A child's id is its parent's and its key, joined and numbered with `~`.
    const above = runId
      .replace(/~(?=\d)/g, '#')
      .split('~')
      .slice(1);
    const full = [...above, key].join('/');
    return this.subject.names.exact(nameOfKey(full))?.node.type === 'approval' ? `${full}:notify` : full;
  }

  #play(mock: CheckedMock, call: HandlerCall, done: (result: AttemptResult) => void): () => void {
    const { seconds = 0 } = mock;
    const result = seconds > call.timeoutSeconds ? timedOut(call) : resultOf(mock);
    const at = this.clock.now() + Math.ceil(Math.min(seconds, call.timeoutSeconds) * 1000);
    if (seconds > 0) return this.clock.setAlarm(at, false, () => done(result));
    let cancelled = false;
    queueMicrotask(() => cancelled || done(result));
    return () => (cancelled = true);
  }

  #callReal(call: HandlerCall, done: (result: AttemptResult) => void): () => void {
    const { registry } = this.subject;
    const end = this.activity.begin();
    const finish = (result: AttemptResult): void => {
      done(result);
      end();
      // A child process keeps a result until it is told that the step is over.
      if (onWorker) abort();
    };
    const onWorker = registry.workersOf(call.handler) && callInChild(finish);
    const abort = registry.start({ ...call, onWorker }, finish);
    return () => {
      abort();
      end();
    };
  }
}

/** A case shows the death of a child process as a failed attempt, and does not call the step again. */
function callInChild(done: (result: AttemptResult) => void): WorkerCall {
  const error = { code: 'step_interrupted', message: "The handler's process ended while this step was in flight." };
  const fail = (): void => done({ error, unsure: true });
  const counts = { revision: 0, offeredAt: 0, charged: 0, interruptions: 0, interruptionsAlone: 0 };
  return {
    id: randomUUID(),
    sought: false,
    withdrawn: undefined,
    ...counts,
    onTaken: () => {},
    onLost: fail,
    onReturned: fail,
  };
}

function resultOf({ output, outcome = 'success', error }: CheckedMock): AttemptResult {
  if (error === undefined && outcome !== 'failure') {
    return { output: output ?? null, ...(outcome !== 'success' && { outcome }) };
  }
  const message = error ?? 'The mock reported a failure.';
  if (output === undefined && outcome !== 'failure') return { error: { code: 'step_error', message } };
  return { output: output ?? null, error: { code: 'step_failed', message } };
}

function timedOut({ handler, timeoutSeconds }: HandlerCall): AttemptResult {
  return { error: { code: 'step_timeout', message: `The mock of "${handler}" timed out after ${timeoutSeconds} s.` } };
}

function increment(counts: Map<string, number>, name: string): number {
  const count = (counts.get(name) ?? 0) + 1;
  counts.set(name, count);
  return count;
}
