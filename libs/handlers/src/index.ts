export { AddressPolicy } from './built-ins/address-policy.js';
export { guardedDispatcher } from './built-ins/http-dispatcher.js';
export { toBinary } from './binary.js';
export type { CancelAttempt, HandlerCall, StartAttempt, WorkerCall } from './contract.js';
export { HandlerError } from './declaration.js';
export { defineHandler } from './handler.js';
export type {
  Handler,
  HandlerContext,
  HandlerDefinition,
  HandlerOutcomes,
  HandlerParams,
  Handlers,
  HandlerSchema,
} from './handler.js';
export { EnvironmentSecrets, SECRET_PREFIX, type SecretValue, type SecretValues } from './known-secrets.js';
export { loadHandlers } from './load.js';
export { HandlerRegistry } from './registry.js';
export { isMaskedUnder, mask, maskUnder } from './sensitive-keys.js';
export { activeTraceparent, contextOf, hostProvider, openTelemetry, traceparentOf } from './trace-context.js';
export { Broker, SILENT_PERIODS_MAX, type BrokerOptions, type BrokerView } from './remote/broker.js';
export type { Order, StepNews } from './remote/orders.js';
export { FRAME_BYTES_MAX, LineWriter, readLine, type Transport } from './remote/protocol.js';
export { Roster, type RosterEvent, type RosterState } from './remote/roster.js';
export { WorkerConnection, type WorkerGrant } from './remote/worker-connection.js';
export { Workers } from './remote/workers.js';
export { createWorker, WorkerError, type EddyWorker, type WorkerOptions } from './worker/worker.js';
export { HTTP_CONNECTIONS_MAX } from './built-ins/http-sockets.js';
