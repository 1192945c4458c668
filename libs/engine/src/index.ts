export type { AttemptResult, LateParams, LogLevel, LogLine, StepError } from './attempt.js';
export { breakpointProblem } from './decide/breakpoints.js';
export { refusalOf } from './decide/react.js';
export {
  ADMISSION,
  type AdmissionEffect,
  type CallEffect,
  type ChildEffect,
  type Effect,
  type EventEffect,
  type IsolationEffect,
  type QueueEffect,
} from './effects.js';
export { roundCredits } from './fold/calls.js';
export * from './events.js';
export { evolve } from './fold/evolve.js';
export { redoOf, type Recall } from './redo/precedent.js';
export { Program } from './program.js';
export { Replay, type Divergence } from './replay.js';
export { activationMachine } from './machines/activation-machine.js';
export { runMachine } from './machines/run-machine.js';
export { RunActor, type Inspect } from './run-actor.js';
export * from './secrets/index.js';
export { placeOf as placeOfExecution } from './state/place.js';
export { RunState } from './state/run-state.js';
export { Probe, type Draft, type Trial, type TrialResult } from './views/probe.js';
export { owedBy } from './views/owed.js';
export { Precedents } from './redo/precedents.js';
export * from './views/run-view.js';
export { timeOf } from './views/time.js';
export { undosOf } from './views/undos.js';
export { waitingAt, waitingOf } from './views/waiting.js';
export { Trace, type StepView } from './views/trace.js';
export type { Snapshot } from './snapshot/format.js';
export { restoreSnapshot } from './snapshot/restore.js';
export { takeSnapshot } from './snapshot/take.js';
export * from './views/inspection.js';
export { nodesAt, type NodeMoment } from './views/nodes.js';
export { CachedChart } from './machines/cached-chart.js';
// The runtime's chart takes XState from here, so that a process loads one copy of it.
export { createActor, setup } from 'xstate';
export { INTERRUPTIONS_TO_SUSPECT } from './decide/interruptions.js';
export { holdsAttempt } from './views/attempts.js';
