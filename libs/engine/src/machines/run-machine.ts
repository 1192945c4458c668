import { enqueueActions, setup, type AnyActorRef } from 'xstate';
import { advance } from '../decide/advance.js';
import { fillSlots } from '../decide/attempts.js';
import type { Decider, Signal } from '../decide/decider.js';
import { react } from '../decide/react.js';
import type { Ending, EventOf, Fact, Stop } from '../events.js';
import type { RunPhase } from '../state/run-state.js';
import { childActor, holderMachine, Nursery } from './nursery.js';

interface RunContext {
  decider: Decider;
  /** Made when the first activation has a turn, so that a run without loops pays nothing for it. */
  nursery?: Nursery;
}

type Turning = 'admit' | 'refuse' | 'cancel' | 'pause' | 'resume' | 'settled';

/** The facts that can move the run to another state. Any other comes as `fact`. */
export const MACHINE_EVENTS: Partial<Record<Fact['type'], Turning>> = {
  run_admitted: 'admit',
  run_refused: 'refuse',
  cancel_requested: 'cancel',
  pause_requested: 'pause',
  resume_requested: 'resume',
  run_settled: 'settled',
};

/** Each fact has been applied to the state by the time that it gets here. */
type RunMachineEvent = { type: 'fact' | Turning; fact: Fact } | Signal | { type: 'restore' };

const HOLDER = 'holder 0';
const RESTORED: RunPhase[] = ['queued', 'paused', 'draining', 'unwinding', 'settling', 'ended'];

function proceed(context: RunContext, self: AnyActorRef): void {
  const { decider } = context;
  advance(decider, (activation) =>
    (context.nursery ??= new Nursery(decider, childActor(self, HOLDER))).attend(activation),
  );
  if (decider.signal) self.send(decider.signal);
}

function stopOf({ decider: { state } }: RunContext, event: RunMachineEvent): Stop {
  if (state.stop) return state.stop;
  if (event.type === 'stop') return event.stop;
  if ('fact' in event && event.fact.type === 'run_refused') {
    const error = { code: event.fact.code, message: event.fact.message };
    // The caller of a queued run has its id, so the run must stay in sight.
    return state.accepted
      ? { status: 'failed', error: { ...error, node: null, key: null } }
      : { status: 'refused', error };
  }
  if (event.type !== 'cancel') return { status: 'halted', reason: 'max_ms' };
  const { halt } = event.fact as EventOf<'cancel_requested'>;
  return halt ? { status: 'halted', reason: halt } : { status: 'cancelled' };
}

function endingOf({ decider: { state } }: RunContext, event: RunMachineEvent): Ending {
  if (event.type === 'completed') return { status: 'completed', outcome: state.outcome, outputs: event.outputs };
  return state.over?.ending ?? state.stop!;
}

const UNWIND = { target: 'unwinding', actions: 'unwind' } as const;
const DEADLINE = { guard: 'isPastDeadline', target: 'unwinding', actions: ['react', 'unwind'] } as const;
const STOP = [{ guard: 'drainsFirst', target: 'draining', actions: 'drain' }, UNWIND] as const;
const END = [
  { guard: 'hasGates', target: 'settling', actions: 'settle' },
  { target: 'ended', actions: 'end' },
] as const;

/** The life of a run. It owns the root frame, and the activations' machines are spawned beneath it. */
export const runMachine = setup({
  types: { context: {} as RunContext, input: {} as Decider, events: {} as RunMachineEvent },
  actors: { holder: holderMachine },
  guards: {
    wasIn: ({ context }, phase: RunPhase) => context.decider.state.phase === phase,
    isPastDeadline: ({ context: { decider } }) => decider.state.now >= decider.state.deadline,
    drainsFirst: ({ event }) => event.type === 'stop' && event.drain,
    hasDrained: ({ context }) => context.decider.state.calling.size === 0,
    hasGates: ({ context }) => context.decider.state.start.gates !== undefined,
  },
  actions: {
    spawnHolder: enqueueActions(({ context, enqueue }) => {
      if (context.decider.state.program.hasLoops) enqueue.spawnChild('holder', { id: HOLDER });
    }),
    react: ({ context, event }) => {
      if ('fact' in event) react(context.decider, event.fact);
    },
    reactAndProceed: ({ context, event, self }) => {
      const { decider } = context;
      if ('fact' in event) react(decider, event.fact);
      // Results that come together move on together, so a wide loop admits once for them all. It counts as a yield.
      if ('fact' in event && 'more' in event.fact && !decider.signal && decider.state.hasYielded) return;
      proceed(context, self);
    },
    passSignal: ({ context: { decider }, self }) => {
      if (decider.signal) self.send(decider.signal);
    },
    pause: ({ context: { decider }, event }) => {
      const by_parent = 'fact' in event && event.fact.type === 'pause_requested' ? event.fact.by_parent : undefined;
      decider.signal = undefined;
      // What was started before a breakpoint is called. A pause that is asked for starts nothing at all.
      if (event.type === 'break') fillSlots(decider);
      decider.emit({ type: 'run_paused', before: event.type === 'break' ? event.before : undefined, by_parent });
    },
    resume: ({ context: { decider }, event }) => {
      decider.emit({
        type: 'run_resumed',
        step: 'fact' in event && event.fact.type === 'resume_requested' ? event.fact.step : undefined,
      });
    },
    drain: ({ context, event }) => {
      context.decider.signal = undefined;
      context.decider.emit({ type: 'run_draining', stop: stopOf(context, event) });
    },
    unwind: ({ context, event, self }) => {
      context.decider.signal = undefined;
      context.decider.emit({ type: 'run_unwinding', stop: stopOf(context, event) });
      proceed(context, self);
    },
    settle: ({ context, event }) => context.decider.emit({ type: 'run_settling', ending: endingOf(context, event) }),
    end: ({ context, event }) => context.decider.emit({ type: 'run_ended', ending: endingOf(context, event) }),
  },
}).createMachine({
  id: 'run',
  context: ({ input }) => ({ decider: input }),
  entry: 'spawnHolder',
  initial: 'running',
  // Decisions are made on transitions and never on entry, so that restoring a state decides nothing.
  states: {
    queued: { on: { admit: { target: 'running', actions: 'reactAndProceed' }, refuse: UNWIND, cancel: UNWIND } },
    running: {
      on: {
        restore: RESTORED.map((phase) => ({ guard: { type: 'wasIn', params: phase } as const, target: phase })),
        fact: [DEADLINE, { actions: 'reactAndProceed' }],
        pause: { target: 'paused', actions: 'pause' },
        break: { target: 'paused', actions: ['pause', 'passSignal'] },
        stop: STOP,
        cancel: UNWIND,
        completed: END,
      },
    },
    /** Nothing starts, the attempts in flight finish, and answers are taken. */
    paused: {
      on: {
        fact: [DEADLINE, { actions: ['react', 'passSignal'] }],
        resume: [DEADLINE, { target: 'running', actions: ['resume', 'reactAndProceed'] }],
        stop: STOP,
        cancel: UNWIND,
      },
    },
    /** Nothing starts, and it stops once the attempts in flight have finished. */
    draining: {
      always: { guard: 'hasDrained', ...UNWIND },
      on: { fact: [DEADLINE, { actions: 'react' }], cancel: UNWIND },
    },
    /** What is open is cancelled, and then what had succeeded is compensated. */
    unwinding: { on: { fact: { actions: 'reactAndProceed' }, unwound: END } },
    settling: { on: { settled: { target: 'ended', actions: 'end' } } },
    ended: { type: 'final' },
  },
});
