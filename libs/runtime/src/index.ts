export { systemClock, type Clock } from './clock.js';
export type { HostedRun } from './hosted-run.js';
export type { OutsideEvent } from './mailboxes.js';
export { Refusal } from './refusal.js';
export { copyOf, type NumberedEvent, type ShowOptions } from './run-reader.js';
export { Runtime, type RuntimeOptions } from './runtime.js';
export { eventsOf, RUN_PREFIX } from './streams.js';
export type { Handlers as HandlerSource } from './surroundings.js';
