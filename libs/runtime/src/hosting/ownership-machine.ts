import { setup } from 'xstate';

/** What the chart asks and orders. */
export interface Ownership {
  readonly hasEnded: boolean;
  /** Whether the run is this process's to take: it is assigned here, and its last owner has let go or died. */
  readonly mayClaim: boolean;
  /** Whether the process is stopping, or the run now belongs to another server. */
  readonly mustHandOver: boolean;
  /** Whether an append loop has begun, so that the stream may name this process as the owner. */
  readonly hasAppended: boolean;
  load(): void;
  follow(): void;
  claim(): void;
  withholdSteps(): void;
  resumeSteps(): void;
  storeRelease(): void;
  standBack(): void;
}

export type OwnershipEvent =
  /** The run is new, and its first append is its claim. */
  | { type: 'create' }
  /** The run is stored already. */
  | { type: 'open' }
  /** The fold has caught up with the stream. */
  | { type: 'folded' }
  /** The first append is stored, so no other process has won the run. */
  | { type: 'claimed' }
  | { type: 'ended' }
  /** The cluster has shared out its runs anew, or the process is stopping. */
  | { type: 'reassigned' }
  /** No step is in flight in the run or its children, and every result is stored. */
  | { type: 'drained' }
  /** The run is to leave now: it is idle, its parent is leaving, or the grace is over. */
  | { type: 'release' }
  | { type: 'releaseStored' }
  /** Another process has appended to the run. */
  | { type: 'conflict' }
  | { type: 'failed' };

const onFolded = [
  { guard: 'hasEnded', target: 'released' },
  { guard: 'mayClaim', target: 'claiming', actions: 'claim' },
  { target: 'following', actions: 'follow' },
] as const;

const onConflict = { target: 'loading', actions: ['standBack', 'load'] } as const;
const onRelease = { target: 'releasing', actions: 'storeRelease' } as const;

/** This process's hold on one run. The tags are what the rest of the runtime may ask about it. */
export const ownershipMachine = setup({
  types: {
    context: {} as { run: Ownership },
    input: {} as Ownership,
    events: {} as OwnershipEvent,
    /** `shown`: the state may be shown. `owned`: only this process appends. `gone`: it will not be carried on here. */
    tags: {} as 'shown' | 'owned' | 'gone',
  },
  guards: {
    hasEnded: ({ context }) => context.run.hasEnded,
    mayClaim: ({ context }) => context.run.mayClaim,
    mustHandOver: ({ context }) => context.run.mustHandOver,
    mayKeep: ({ context }) => !context.run.mustHandOver,
    hasAppended: ({ context }) => context.run.hasAppended,
  },
  actions: {
    load: ({ context }) => context.run.load(),
    follow: ({ context }) => context.run.follow(),
    claim: ({ context }) => context.run.claim(),
    withholdSteps: ({ context }) => context.run.withholdSteps(),
    resumeSteps: ({ context }) => context.run.resumeSteps(),
    storeRelease: ({ context }) => context.run.storeRelease(),
    standBack: ({ context }) => context.run.standBack(),
  },
}).createMachine({
  id: 'ownership',
  context: ({ input }) => ({ run: input }),
  initial: 'loading',
  states: {
    loading: {
      description: 'Waits for room in memory, and folds the stream.',
      on: { create: 'claiming', open: { actions: 'load' }, folded: onFolded, release: 'lost', failed: 'lost' },
    },
    following: {
      description: 'Folds what another owner appends.',
      tags: 'shown',
      on: { folded: onFolded, release: 'released', failed: 'lost' },
    },
    claiming: {
      description: 'Appends run_started or run_claimed.',
      on: {
        claimed: [
          { guard: 'hasEnded', target: 'released' },
          { guard: 'mustHandOver', target: 'handingOver', actions: 'withholdSteps' },
          { target: 'owning' },
        ],
        release: [{ guard: 'hasAppended', ...onRelease }, { target: 'lost' }],
        conflict: onConflict,
        failed: 'lost',
      },
    },
    owning: {
      description: 'Stores facts and decisions, then brings about their effects.',
      tags: ['shown', 'owned'],
      on: {
        ended: 'released',
        reassigned: { guard: 'mustHandOver', target: 'handingOver', actions: 'withholdSteps' },
        release: onRelease,
        conflict: onConflict,
        failed: 'lost',
      },
    },
    handingOver: {
      description: 'Begins no step, and stores what those in flight return.',
      tags: ['shown', 'owned'],
      on: {
        ended: 'released',
        reassigned: { guard: 'mayKeep', target: 'owning', actions: 'resumeSteps' },
        drained: onRelease,
        release: onRelease,
        conflict: onConflict,
        failed: 'lost',
      },
    },
    releasing: {
      description: 'Aborts any step in flight, and appends run_released.',
      tags: ['shown', 'gone'],
      on: { releaseStored: 'released', conflict: 'lost', failed: 'lost' },
    },
    released: { type: 'final', tags: ['shown', 'gone'] },
    lost: { type: 'final', tags: 'gone' },
  },
});
