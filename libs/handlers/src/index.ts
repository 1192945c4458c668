export { AddressPolicy } from './built-ins/address-policy.js';
export { guardedDispatcher } from './built-ins/http-guard.js';
export type { Access, HandlerCall, StartAttempt } from './contract.js';
export { HandlerError } from './declaration.js';
export { defineHandler } from './handler.js';
export type {
  FailOptions,
  Handler,
  HandlerContext,
  HandlerDefinition,
  HandlerFunction,
  HandlerOutcomes,
  HandlerParams,
  Handlers,
} from './handler.js';
export { loadHandlers } from './load.js';
export { HandlerRegistry, type RegistryOptions } from './registry.js';
export type { Report } from './context.js';
