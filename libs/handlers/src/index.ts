export { AddressPolicy } from './built-ins/address-policy.js';
export { guardedDispatcher } from './built-ins/http-dispatcher.js';
export { toBinary } from './binary.js';
export type { HandlerCall, StartAttempt } from './contract.js';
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
