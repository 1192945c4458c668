export { CLOCK_SKEW_MS, systemClock, type Clock } from './clock.js';
export { missingHandlers } from './hosting/demand-handlers.js';
export type { Skipped } from './coordination/skips.js';
export { CheckpointedStream } from './coordination/checkpointed-stream.js';
export type { Assignment } from './hosting/claims.js';
export { Dispatcher, type DueRun, type WorkIndex } from './hosting/dispatcher.js';
export { ownershipMachine } from './hosting/ownership-machine.js';
export { RunMemory, type RunMemoryOptions } from './hosting/run-memory.js';
export type { HostedRun } from './hosting/hosted-run.js';
export type { OutsideEvent } from './coordination/mailboxes.js';
export {
  DEFAULT_ORGANISATION,
  organisationStore,
  parseStream,
  streamIn,
  type Streams,
} from './streams/organisation-store.js';
export { NO_PAST_RUNS, type PastRuns, type Series } from './reading/past-runs.js';
export { Programs } from './reading/programs.js';
export { Refusal } from './refusal.js';
export type { RetryFlow } from './commands/retry.js';
export { rootOf } from './run-id.js';
export { copyOf, type NumberedEvent, type RunReader, type ShowOptions } from './reading/run-reader.js';
export { Runtime, type RuntimeOptions } from './runtime.js';
export type { StartOptions } from './commands/launcher.js';
export { SharedStream } from './coordination/shared-stream.js';
export { SNAPSHOT_EVENTS, Snapshots } from './reading/snapshots.js';
export { appendTo, digest, eventsOf, firstEventOf, INBOX_PREFIX, RUN_PREFIX } from './streams/streams.js';
export { pruneRuns, type Pruned, type PruneOptions } from './retention/prune.js';
export type { CompletedFlow, RunIndex } from './retention/run-index.js';
export { inChunks } from './streams/batched.js';
export { marksOf } from './coordination/waiting-room.js';
export type { HandlerSource } from './effects/calls.js';
export type { StepProgress } from './effects/attempt-reports.js';
export { Tracing } from './tracing.js';
export { Turns } from './hosting/turns.js';
export { unwantedCalls } from './effects/worker-calls.js';
