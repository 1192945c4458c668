import { setup } from 'xstate';
import { admit, closeLoop } from '../decide/loops.js';
import type { ExitReason } from '../events.js';
import type { ActivationContext } from './activation-context.js';

export type ActivationEvent =
  /** The loop has come to the head of the agenda: it was entered, an iteration ended, or its delay has passed. */
  | { type: 'turn' }
  /** The lane that the loop runs in was cancelled, and the loop's iterations have ended. */
  | { type: 'lane_cancelled' };

/**
 * The life of one entry into a `loop` or `foreach`. Its iterations are data, since an actor for each is too slow. Guards
 * read the fold, and actions emit decisions. No state has an entry action, so restoring a state decides nothing.
 */
export const activationMachine = setup({
  types: { context: {} as ActivationContext, input: {} as ActivationContext, events: {} as ActivationEvent },
  guards: {
    failureCancels: ({ context: { loop } }) => loop.failureCancels,
    failureStops: ({ context: { loop } }) =>
      loop.isFailing && (loop.node.failure_policy !== 'continue' || loop.hasTooManyFailures),
    hasBroken: ({ context: { loop } }) => loop.broke !== undefined,
    isExhausted: ({ context: { loop } }) => loop.started === loop.count,
    conditionEndsLoop: ({ context }) => context.verdict === 'stop',
    conditionFails: ({ context }) => typeof context.verdict === 'object',
    isAtMaxIterations: ({ context: { loop } }) => loop.started >= loop.limit,
    owesDelay: ({ context: { loop } }) => loop.node.delay_seconds > 0 && loop.started > 0,
    delayHasPassed: ({ context: { loop } }) => loop.overdue,
    hasDrained: ({ context: { loop } }) => loop.open.size === 0,
  },
  actions: {
    admit: ({ context: { decider, loop } }) => admit(decider, loop),
    delay: ({ context: { decider, loop } }) => decider.emit({ type: 'loop_delayed', key: loop.key }),
    drain: ({ context: { decider, loop } }, reason: ExitReason | undefined) =>
      decider.emit({ type: 'loop_draining', key: loop.key, reason }),
    drainWithError: ({ context: { decider, loop, verdict } }) =>
      decider.emit({ type: 'loop_draining', key: loop.key, error: typeof verdict === 'object' ? verdict : undefined }),
    cancel: ({ context: { decider, loop } }) => decider.emit({ type: 'loop_cancelling', key: loop.key }),
    close: ({ context: { decider, loop } }) => closeLoop(decider, loop),
  },
}).createMachine({
  id: 'activation',
  context: ({ input }) => input,
  initial: 'admitting',
  states: {
    admitting: {
      description: 'Starts iterations as it has room.',
      on: {
        turn: [
          { guard: 'failureCancels', target: 'cancelling', actions: 'cancel' },
          { guard: 'failureStops', target: 'draining', actions: 'drain' },
          { guard: 'hasBroken', target: 'draining', actions: 'drain' },
          { guard: 'isExhausted', target: 'draining', actions: { type: 'drain', params: 'exhausted' } },
          { guard: 'conditionEndsLoop', target: 'draining', actions: { type: 'drain', params: 'condition' } },
          { guard: 'conditionFails', target: 'draining', actions: 'drainWithError' },
          { guard: 'isAtMaxIterations', target: 'draining', actions: { type: 'drain', params: 'max_iterations' } },
          { guard: 'owesDelay', target: 'delaying', actions: 'delay' },
          { actions: 'admit' },
        ],
      },
    },
    delaying: {
      description: 'Waits for delay_seconds.',
      on: { turn: { guard: 'delayHasPassed', target: 'admitting', actions: 'admit' } },
    },
    draining: {
      description: 'Lets its open iterations finish.',
      on: {
        turn: [
          { guard: 'hasDrained', target: 'closed', actions: 'close' },
          { guard: 'failureCancels', target: 'cancelling', actions: 'cancel' },
        ],
      },
    },
    cancelling: {
      description: 'Has cancelled its open iterations.',
      on: { turn: { guard: 'hasDrained', target: 'closed', actions: 'close' } },
    },
    closed: { type: 'final' },
  },
  on: { lane_cancelled: { target: '.closed', actions: 'close' } },
});
