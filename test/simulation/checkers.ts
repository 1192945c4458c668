import { isDeepStrictEqual } from 'node:util';
import type { Journal, Stored } from './journal.js';
import { PRICE, type Scenario } from './scenario.js';

/** What the product says at the end. The checkers work out for themselves what it should say. */
export interface Outcome {
  /** Each run's view, or why it would not replay. */
  runs: Map<string, any>;
  ledger: { balance: number | null; reserved: number };
}

interface Run {
  id: string;
  batches: Stored[];
  /** Each with the `tick` of its append. */
  events: any[];
  ending: any;
}

interface Evidence extends Journal {
  scenario: Scenario;
  outcome: Outcome;
  runs: Map<string, Run>;
}

type Checker = (evidence: Evidence) => Iterable<string>;

const EXECUTIONS = /^(node_ran|(step|wait|event_wait|subflow)_started|approval_requested|(fork|loop)_opened)$/;

const CHECKERS: Record<string, Checker> = {
  *'stored before done'({ calls, runs }) {
    for (const { run, key, attempt, by, tick } of calls) {
      // An owner that has been ousted cannot know it yet, so each is held to the stream as far as it wrote it.
      const known = runs.get(run)?.batches.findLast((batch) => batch.by === by && batch.tick < tick)?.tick ?? 0;
      if (inFlight(runs.get(run)?.events.filter((event) => event.tick <= known) ?? []).get(key) !== attempt)
        yield `${by} called ${run} ${key}, attempt ${attempt}, which was not stored as in flight`;
    }
  },

  *'one owner'({ runs, abrupt, scenario }) {
    for (const { id, batches } of runs.values()) {
      let owner: string | undefined;
      for (const { by, events, living, after } of batches) {
        if (events[0].type === 'run_started' || events[0].type === 'run_claimed') {
          if (living.includes(owner!) && !(scenario.isCluster && abrupt.has(owner!)))
            yield `${by} took ${id} from the living ${owner}`;
          owner = events[0].owner;
        }
        if (by !== owner) yield `${by} appended to ${id} after event ${after}, when its owner was ${owner}`;
        if (events.at(-1).type === 'run_released') owner = undefined;
      }
    }
  },

  *'an ended step never runs again'({ runs }) {
    for (const { id, events } of runs.values()) {
      const ended = new Set<string>();
      for (const { type, key, attempt } of events) {
        if (type === 'attempt_started' || type === 'attempt_ended' || type === 'node_ended')
          if (ended.has(key) || ended.has(`${key} ${attempt}`)) yield `${id} ${key} has ${type} after its end`;
        if (type === 'attempt_ended') ended.add(`${key} ${attempt}`);
        if (type === 'node_ended') ended.add(key);
      }
    }
  },

  *'a rerun keeps its key'({ calls, scenario }) {
    const keys = new Map<string, string>();
    const steps = new Map<string, string>();
    const monitors = Object.values(scenario.bundle.plans).flatMap(({ nodes }) =>
      nodes.flatMap((node) => (node.type === 'step' && node.until_join ? [node.id] : [])),
    );
    for (const { run, key, attempt, idempotencyKey } of calls) {
      // Each sample of a monitor is a step of its own.
      const step = monitors.includes(key.split('#')[0]!) ? `${key}, sample ${attempt},` : key;
      if (differs(keys, `${run} ${step}`, idempotencyKey)) yield `${run} ${step} was called under two keys`;
      if (differs(steps, `${run} ${idempotencyKey}`, step)) yield `${run} ${step} has the key of another step`;
    }
  },

  *'a failed append loses nothing'({ calls, abrupt, scenario }) {
    const returned = new Set<string>();
    for (const call of calls) {
      const name = `${call.by} called ${call.run} ${call.key}, attempt ${call.attempt}`;
      if (returned.has(name)) yield `${name}, again after it had the result`;
      // A server that is taken for dead loses its runs, whether or not it has stored what it has.
      if (call.returned && !(scenario.isCluster && abrupt.has(call.by))) returned.add(name);
    }
  },

  *'a handover repeats no step'({ calls, abrupt }) {
    const callers = new Map<string, string>();
    for (const { run, key, attempt, by } of calls) {
      const name = `${run} ${key}, attempt ${attempt}`;
      const first = callers.get(name);
      if (first && !abrupt.has(first)) yield `${by} called ${name}, which ${first} had called and could have finished`;
      callers.set(name, by);
    }
  },

  *'what was acknowledged is not lost'({ answers, appends, runs }) {
    for (const { tick, command, run, subject } of answers) {
      const before = run ? runs.get(run)?.events.filter((event) => event.tick < tick) : undefined;
      const has = (type: string) => before?.some((event) => event.type === type && event.key === subject);
      const isStored = (fits: (event: any, stream: string) => boolean) =>
        appends.some((stored) => stored.tick < tick && stored.events.some((event) => fits(event, stored.stream)));
      const kept = {
        start: () => has('run_started') && runs.get(run!)!.ending?.status !== 'refused',
        approve: () => has('approval_answered'),
        cancel: () =>
          has('run_ended') || isStored(({ type }, stream) => type === 'cancel_requested' && stream === `inbox-${run}`),
        wait: () => has('run_ended'),
        pause: () => has('pause_requested'),
        emit: () => isStored(({ id }) => id === subject),
      }[command]();
      if (!kept) yield `${command} ${run ?? ''} ${subject ?? ''} was acknowledged and is not stored`;
    }
  },

  *'replay agrees'({ runs, outcome }) {
    for (const { id, ending } of runs.values()) {
      const view = outcome.runs.get(id);
      if (ending?.status === 'refused' ? view.code !== 'unknown_run' : view.message) yield `${id}: ${view.message}`;
    }
  },

  *'slots and budget'({ runs, scenario }) {
    for (const { id, events } of runs.values()) {
      const plan = scenario.bundle.plans[events[0].plan]!;
      let most = 0;
      inFlight(events, (count) => (most = Math.max(most, count)));
      if (most > plan.max_parallelism) yield `${id} had ${most} attempts in flight`;
      const executions = events.filter(({ type }) => EXECUTIONS.test(type)).length;
      if (executions > plan.budget) yield `${id} made ${executions} executions`;
    }
  },

  *'gate limits'({ appends, runs, scenario }) {
    const inside = new Map<string, Set<string>>();
    for (const { stream, events } of appends) {
      const start = runs.get(stream.replace(/^run-/, ''))?.events[0];
      if (!start) continue;
      const gates = [
        [start.flow, scenario.bundle.plans[start.plan]!.concurrency?.limit],
        ['the organisation', !start.parent && scenario.activeLimit],
      ] as [string, number][];
      for (const [gate, limit] of gates.filter(([, limit]) => limit)) {
        const present = inside.get(gate) ?? new Set();
        inside.set(gate, present);
        for (const { type } of events) {
          if (type === 'run_admitted' || EXECUTIONS.test(type)) present.add(stream);
          if (present.size > limit) yield `${[...present].join(' and ')} were inside ${gate} at once`;
          if (type === 'run_settling') present.delete(stream);
        }
      }
    }
  },

  *'credits add up'({ runs, outcome, scenario: { balance } }) {
    if ([...runs.values()].some(({ ending }) => !ending)) return;
    const familyOf = (id: string): Run[] => [
      runs.get(id)!,
      ...[...runs.values()].flatMap((run) => (run.events[0].parent?.id === id ? familyOf(run.id) : [])),
    ];
    let spent = 0;
    for (const { id, ending } of runs.values()) {
      const attempts = familyOf(id).reduce((sum, { events }) => sum + paidAttempts(events), 0);
      const charges = familyOf(id).flatMap(({ events }) => events.filter(({ type }) => type === 'credits_charged'));
      const credits = charges.reduce((sum, charge) => sum + charge.credits, PRICE * attempts);
      const { usage } = outcome.runs.get(id);
      if (usage && usage.credits !== credits) yield `${id} shows ${usage.credits} credits, and used ${credits}`;
      if (ending.reason === 'no_credits' && balance! > 100_000) yield `${id} was denied credits that were there`;
      if (!id.includes('~')) spent += credits;
    }
    const { ledger } = outcome;
    if (balance !== null && (ledger.balance !== balance - spent || ledger.reserved !== 0))
      yield `${spent} of ${balance} were spent, and the ledger has ${ledger.balance} with ${ledger.reserved} reserved`;
  },

  *compensation({ runs }) {
    for (const { id, events, ending } of runs.values()) {
      const owed = new Map<string, number>();
      const lastUndone = new Map<number, number>();
      for (const [index, { type, key, undo, undos = [], lane }] of events.entries()) {
        if (undo) owed.set(`${key}:undo`, index);
        // A child's steps are read when their turn comes, so they are the latest of all that is owed.
        for (const [rank, handed] of undos.entries())
          if (!handed.child) owed.set(`${key.replace(/:undo$/, '')}/${handed.key}:undo`, index + rank / undos.length);
        if (type === 'undos_requested') lastUndone.delete(lane);
        if (type !== 'undo_started') continue;
        if (!owed.has(key)) yield `${id} began ${key}, which was not owed`;
        if (owed.get(key)! > (lastUndone.get(lane) ?? Infinity)) yield `${id} began ${key} after an earlier step's`;
        lastUndone.set(lane, owed.get(key)!);
        owed.delete(key);
      }
      const undoesAll = ending?.status === 'failed' || ending?.status === 'cancelled' || ending?.reason === 'max_ms';
      if (undoesAll && owed.size > 0) yield `${id} ended without ${[...owed.keys()].join(', ')}`;
    }
  },

  *'one waiter for each event'({ runs }) {
    const takers = new Map<string, string>();
    for (const { id, events } of runs.values())
      for (const { type, key, data } of events)
        if (type === 'event_received' && differs(takers, data, `${id} ${key}`)) yield `${data} woke two waiters`;
  },

  *'no child outlives its parent'({ runs }) {
    for (const { id, events } of runs.values()) {
      const parent = runs.get(events[0].parent?.id);
      if (parent?.ending && parent.events.at(-1).tick < events.at(-1).tick) yield `${id} went on after ${parent.id}`;
    }
  },

  *'faults change no result'({ runs, outcome, scenario: { model } }) {
    const disturbed = /"(cancel_requested|step_interrupted|step_timeout|no_credits)"/;
    if (!model || [...runs.values()].some(({ events, ending }) => !ending || disturbed.test(JSON.stringify(events))))
      return;
    for (const id of runs.keys()) {
      const { status, vars } = outcome.runs.get(id);
      // Through JSON, since under jest the two come from different realms.
      const [got, wanted] = JSON.parse(
        JSON.stringify([
          [status, vars],
          [model.status, model.vars],
        ]),
      );
      if (!id.includes('~') && !isDeepStrictEqual(got, wanted))
        yield `${id} came to ${JSON.stringify(got)}, and the model to ${JSON.stringify(wanted)}`;
    }
  },
};

/** Each violation begins with the name of its invariant. */
export function check({ appends, calls, answers, abrupt }: Journal, scenario: Scenario, outcome: Outcome) {
  const runs = new Map<string, Run>();
  for (const id of outcome.runs.keys()) {
    const batches = appends.filter(({ stream }) => stream === `run-${id}`);
    const events = batches.flatMap(({ tick, events }) => events.map((event) => ({ ...event, tick })));
    runs.set(id, { id, batches, events, ending: events.find(({ type }) => type === 'run_ended')?.ending });
  }
  const evidence = { appends, calls, answers, abrupt, scenario, outcome, runs };
  return Object.entries(CHECKERS).flatMap(([name, checker]) =>
    [...checker(evidence)].map((what) => `${name}: ${what}`),
  );
}

/** The attempt that each key has in flight after these events. */
function inFlight(events: any[], onCount?: (count: number) => void) {
  const attempts = new Map<string, number>();
  for (const { type, key, attempt } of events) {
    if (type === 'attempt_started') onCount?.(attempts.size + 1);
    if (type === 'attempt_started') attempts.set(key, attempt);
    else if (/^(attempt_(ended|isolated|dropped|queued)|node_ended|sample_scheduled)$/.test(type)) attempts.delete(key);
  }
  return attempts;
}

/** Counts the attempts that were started, but for those that went back to a queue and cannot have been called before. */
function paidAttempts(events: any[]) {
  const [paid, maybeCalled] = [new Set<string>(), new Set<string>()];
  let uncalled: string[] = [];
  for (const [index, event] of events.entries()) {
    const name = `${event.key} ${event.attempt}`;
    if (event.type === 'attempt_started') paid.add(name);
    if (event.type === 'attempt_queued' && !maybeCalled.has(name)) paid.delete(name);
    if (event.type === 'run_released') uncalled = event.uncalled ?? [];
    if (event.type !== 'run_claimed') continue;
    for (const [key, attempt] of inFlight(events.slice(0, index)))
      if (!uncalled.includes(key)) maybeCalled.add(`${key} ${attempt}`);
    uncalled = [];
  }
  return paid.size;
}

/** Notes a name's value, and says whether it had another. */
function differs(seen: Map<string, string>, name: string, value: string) {
  const before = seen.get(name) ?? value;
  seen.set(name, value);
  return before !== value;
}
