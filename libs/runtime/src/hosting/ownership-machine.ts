import { CachedChart, setup } from '#libs/engine';

export type OwnershipEvent =
  /** The run is new, and its first append is its claim. */
  | { type: 'create' }
  /** The run is stored already. */
  | { type: 'open' }
  /** The fold has caught up with the stream. The run may be claimed if it is assigned here and has no living owner. */
  | { type: 'folded'; hasEnded: boolean; mayClaim: boolean }
  /** The first append is stored, so no other process has won the run. */
  | { type: 'claimed'; hasEnded: boolean; mustHandOver: boolean }
  | { type: 'ended' }
  /** The cluster has shared out its runs anew, or the process is stopping. */
  | { type: 'reassigned'; mustHandOver: boolean }
  /** No step is in flight in the run or its children, and every result is stored. */
  | { type: 'drained' }
  /** The run is to leave now: it is idle, its parent is leaving, or the grace is over. */
  | { type: 'release'; hasAppended: boolean }
  | { type: 'releaseStored' }
  /** Another process has appended to the run. */
  | { type: 'conflict' }
  | { type: 'failed' };

export type OwnershipAction =
  'load' | 'follow' | 'claim' | 'withholdSteps' | 'resumeSteps' | 'storeRelease' | 'standBack';
/** `shown`: the state may be shown. `owned`: only this process appends. `gone`: the run will not be carried on here. */
type OwnershipTag = 'shown' | 'owned' | 'gone';
export type OwnershipPhase = ReturnType<typeof ownershipMachine.resolveState>['value'];

/** The chart only names its actions, and `HostedRun` carries them out. */
const named = (): void => {};

const onFolded = [
  { guard: 'hasEnded', target: 'released' },
  { guard: 'mayClaim', target: 'claiming', actions: 'claim' },
  { target: 'following', actions: 'follow' },
] as const;

const onConflict = { target: 'loading', actions: ['standBack', 'load'] } as const;
const onRelease = { target: 'releasing', actions: 'storeRelease' } as const;

/** This process's hold on one run. The tags are what the rest of the runtime may ask about it. */
export const ownershipMachine = setup({
  types: { events: {} as OwnershipEvent, tags: {} as OwnershipTag },
  guards: {
    hasEnded: ({ event }) => 'hasEnded' in event && event.hasEnded,
    mayClaim: ({ event }) => 'mayClaim' in event && event.mayClaim,
    mustHandOver: ({ event }) => 'mustHandOver' in event && event.mustHandOver,
    mayKeep: ({ event }) => 'mustHandOver' in event && !event.mustHandOver,
    hasAppended: ({ event }) => 'hasAppended' in event && event.hasAppended,
  },
  actions: {
    load: named,
    follow: named,
    claim: named,
    withholdSteps: named,
    resumeSteps: named,
    storeRelease: named,
    standBack: named,
  } satisfies Record<OwnershipAction, unknown>,
}).createMachine({
  id: 'ownership',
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

export const ownershipChart = new CachedChart(ownershipMachine);
