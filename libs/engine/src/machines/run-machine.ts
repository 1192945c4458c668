import { setup, type AnyActorRef } from 'xstate';
import type { Signal } from '../decide/decider.js';
import { awaitsMoreResults, endingOf, endRun, pause, resume, stopOf } from '../decide/life.js';
import { react } from '../decide/react.js';
import type { Fact } from '../events.js';
import type { RunContext } from './run-context.js';

/** A fact is applied to the fold before the chart hears of it. The chart sends itself a signal while it decides. */
export type RunMachineEvent = { type: `fact.${Fact['type']}`; fact: Fact } | Signal;

type Step = { context: RunContext; event: RunMachineEvent; self: AnyActorRef };

/** A fact is the cause of its own transition, and so is a signal. */
function causeOf(event: RunMachineEvent): Fact | Signal {
  return 'fact' in event ? event.fact : event;
}

function reactToFact({ context, event }: Step): void {
  if ('fact' in event) react(context.decider, event.fact);
}

function sendSignal({ context, self }: Step): void {
  const signal = context.decider.takeSignal();
  if (signal) self.send(signal);
}

function proceed(step: Step): void {
  step.context.advance();
  sendSignal(step);
}

const UNWIND = { target: 'unwinding', actions: ['unwind', 'proceed'] } as const;
const DEADLINE = { guard: 'isPastDeadline', target: 'unwinding', actions: ['react', 'unwind', 'proceed'] } as const;
const STOP = [{ guard: 'drainsFirst', target: 'draining', actions: 'drain' }, UNWIND] as const;
const END = [
  { guard: 'mustSettle', target: 'settling', actions: 'settle' },
  { target: 'ended', actions: 'end' },
] as const;

/**
 * The life of a run. `fact.*` takes every fact that its state does not name, since each fact at least tells the time.
 * Guards read the fold, and actions emit decisions. No state has an entry action, so restoring a state decides nothing.
 */
export const runMachine = setup({
  types: { context: {} as RunContext, input: {} as RunContext, events: {} as RunMachineEvent },
  guards: {
    isPastDeadline: ({ context: { state } }) => state.now >= state.deadline,
    drainsFirst: ({ event }) => event.type === 'must_stop' && event.drain,
    hasDrained: ({ context: { state } }) => state.calling.size === 0,
    mustSettle: ({ context: { state } }) => state.start.gates !== undefined || state.owesFailureRun,
  },
  actions: {
    /** Decides what a fact means for the execution that it is about, and starts nothing. */
    react: reactToFact,
    /** Moves the tokens on, until every lane is held up or the turn is spent. */
    proceed,
    reactAndProceed: (step) => {
      reactToFact(step);
      if (!awaitsMoreResults(step.context.decider, causeOf(step.event))) proceed(step);
    },
    sendSignal,
    pause: ({ context, event }) => pause(context.decider, causeOf(event)),
    resume: ({ context, event }) => resume(context.decider, causeOf(event)),
    drain: ({ context: { decider, state }, event }) =>
      decider.emit({ type: 'run_draining', stop: stopOf(state, causeOf(event)) }),
    unwind: ({ context: { decider, state }, event }) => {
      // The fact that came past the deadline may have given a reason to stop, but the deadline came first.
      decider.takeSignal();
      decider.emit({ type: 'run_unwinding', stop: stopOf(state, causeOf(event)) });
    },
    settle: ({ context: { decider, state }, event }) =>
      decider.emit({ type: 'run_settling', ending: endingOf(state, causeOf(event)) }),
    end: ({ context: { decider, state }, event }) => endRun(decider, endingOf(state, causeOf(event))),
  },
}).createMachine({
  id: 'run',
  context: ({ input }) => input,
  initial: 'queued',
  states: {
    queued: {
      description: 'Waits at its gates. A run with none starts in running.',
      on: {
        'fact.run_admitted': { target: 'running', actions: 'proceed' },
        'fact.run_refused': UNWIND,
        'fact.cancel_requested': UNWIND,
      },
    },
    running: {
      description: 'Moves its tokens on.',
      on: {
        'fact.pause_requested': { target: 'paused', actions: 'pause' },
        'fact.cancel_requested': UNWIND,
        'fact.*': [DEADLINE, { actions: 'reactAndProceed' }],
        breakpoint_reached: { target: 'paused', actions: ['pause', 'sendSignal'] },
        must_stop: STOP,
        completed: END,
      },
    },
    paused: {
      description: 'Starts nothing, but takes results and answers.',
      on: {
        'fact.resume_requested': [DEADLINE, { target: 'running', actions: ['resume', 'proceed'] }],
        'fact.cancel_requested': UNWIND,
        'fact.*': [DEADLINE, { actions: ['react', 'sendSignal'] }],
        must_stop: STOP,
      },
    },
    draining: {
      description: 'Lets the attempts in flight finish.',
      always: { guard: 'hasDrained', ...UNWIND },
      on: { 'fact.cancel_requested': UNWIND, 'fact.*': [DEADLINE, { actions: 'react' }] },
    },
    unwinding: {
      description: 'Cancels what is open, then compensates.',
      on: { 'fact.*': { actions: 'reactAndProceed' }, unwound: END },
    },
    settling: {
      description: 'Leaves its gates, and starts its on_failure.',
      on: { 'fact.run_settled': { target: 'ended', actions: 'end' } },
    },
    ended: { type: 'final' },
  },
});
