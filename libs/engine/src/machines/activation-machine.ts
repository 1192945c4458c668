import { setup } from 'xstate';
import type { Decider } from '../decide/decider.js';
import { admit, closeLoop, type LoopNews } from '../decide/loops.js';
import type { Activation, ActivationPhase } from '../state/activation.js';

export interface ActivationContext {
  decider: Decider;
  activation: Activation;
}

const RESTORED: ActivationPhase[] = ['delaying', 'draining', 'cancelling'];

/** The life of one entry into a `loop` or `foreach`. Its iterations are data, since an actor for each is too slow. */
export const activationMachine = setup({
  types: {
    context: {} as ActivationContext,
    input: {} as ActivationContext,
    events: {} as LoopNews | { type: 'restore' },
  },
  guards: {
    wasIn: ({ context }, phase: ActivationPhase) => context.activation.phase === phase,
    owesDelay: ({ context: { activation } }) => activation.node.delay_seconds > 0 && activation.started > 0,
    cancelsOnFailure: ({ context }) => context.activation.cancelsOnFailure,
  },
  actions: {
    admit: ({ context }) => admit(context.decider, context.activation),
    delay: ({ context }) => context.decider.emit({ type: 'loop_delayed', key: context.activation.key }),
    drain: ({ context, event }) => {
      const { reason, error } = event.type === 'finished' ? event : {};
      context.decider.emit({ type: 'loop_draining', key: context.activation.key, reason, error });
    },
    cancel: ({ context }) => context.decider.emit({ type: 'loop_cancelling', key: context.activation.key }),
    close: ({ context }) => closeLoop(context.decider, context.activation),
  },
}).createMachine({
  id: 'activation',
  context: ({ input }) => input,
  initial: 'admitting',
  // Decisions are made on transitions and never on entry, so that restoring a state decides nothing.
  states: {
    admitting: {
      on: {
        restore: RESTORED.map((phase) => ({ guard: { type: 'wasIn', params: phase } as const, target: phase })),
        room: [{ guard: 'owesDelay', target: 'delaying', actions: 'delay' }, { actions: 'admit' }],
        finished: { target: 'draining', actions: 'drain' },
        failing: [
          { guard: 'cancelsOnFailure', target: 'cancelling', actions: 'cancel' },
          { target: 'draining', actions: 'drain' },
        ],
      },
    },
    delaying: { on: { rested: { target: 'admitting', actions: 'admit' } } },
    draining: { on: { failing: { target: 'cancelling', actions: 'cancel' } } },
    cancelling: {},
    closed: { type: 'final' },
  },
  // From any state, since the frame that owns it may be cancelled at any time.
  on: { drained: { target: '.closed', actions: 'close' } },
});
