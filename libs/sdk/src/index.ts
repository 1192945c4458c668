export type { Failure, LoopProgress, RunEvent, RunStatus, RunView, StepView, WaitingEntry } from '#libs/engine';
export { StoreError } from '#libs/event-store';
export type { Json, JsonObject } from '#libs/json';
export type {
  Compilation,
  Diagnostic,
  EntryDocument,
  FlowDocument,
  NestedDocument,
  NodeDocument,
  PipelineDocument,
} from '#libs/flow';
export {
  createWorker,
  defineHandler,
  HandlerError,
  loadHandlers,
  WorkerError,
  type EddyWorker,
  type WorkerOptions,
  type Handler,
  type HandlerContext,
  type HandlerDefinition,
  type Handlers,
} from '#libs/handlers';
export type { NodeStats, RunFilter, RunSummary, Stats, StatsFilter } from '#libs/history';
export { Refusal, type NumberedEvent, type ShowOptions, type StepProgress } from '#libs/runtime';
export * from './engine.js';
export type * from './engine-options.js';
export { findFlowFile, type FlowSource } from './flow-loader.js';
export { readText } from './read-text.js';
export * from './testing/index.js';
export { END } from '#libs/flow';
export type { Block, Body } from './builder/block.js';
export type { NodeRef } from './builder/types.js';
export { WorkflowBuilder, type BuilderOptions } from './builder/workflow-builder.js';
export { ApiError, createClient, EddyClient, type ClientOptions } from '#libs/client';
export type * as Api from '#libs/client';
/** @internal */
export { brokenRuns } from './broken-runs.js';
export type { BrokenRuns } from './broken-runs.js';
