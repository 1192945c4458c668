import { HandlerRegistry } from '#libs/handlers';
import type { EngineOptions } from './engine-options.js';

/** Registers the handlers of an engine or a flow test, with what their helpers may read. */
export function registryOf(options: EngineOptions): HandlerRegistry {
  const { handlers, allowEnv = [], allowRead = [], environment = process.env, log } = options;
  return new HandlerRegistry(handlers, { access: { environment, allowEnv, allowRead }, log });
}
