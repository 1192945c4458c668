import type { ModulesContainer } from '@nestjs/core';
import { HandlerError, type HandlerDefinition, type Handlers } from '#libs/sdk';

export interface EddyHandlerOptions extends Omit<HandlerDefinition, 'run'> {
  /** Flows call the handler by this name. The default is the method's name. */
  name?: string;
}

type HandlerFunction = HandlerDefinition['run'];

/** Marks are kept by class and method name, so they outlast another decorator that wraps the method. */
const marks = new WeakMap<object, Map<string, EddyHandlerOptions>>();

/** Makes a provider's method a handler. It is called with the step's parameters and context. */
export function EddyHandler(options: string | EddyHandlerOptions = {}): MethodDecorator {
  return (prototype, method) => {
    if (typeof prototype === 'function' || typeof method !== 'string')
      throw new HandlerError(`@EddyHandler() needs a named method that is not static, and got ${String(method)}.`);
    if (!marks.has(prototype)) marks.set(prototype, new Map());
    marks.get(prototype)!.set(method, typeof options === 'string' ? { name: options } : options);
  };
}

/** Adds the marked methods of an application's providers and controllers to the handlers that were given. */
export function findHandlers(modules: ModulesContainer, given: Handlers = {}): Handlers {
  const handlers = new Map(Object.entries(given));
  const owners = new Map<string, string>();
  const seen = new Set<unknown>();
  for (const module of modules.values()) {
    for (const wrapper of [...module.providers.values(), ...module.controllers.values()]) {
      const instance: unknown = wrapper.instance;
      if (typeof instance !== 'object' || instance === null || seen.has(instance)) continue;
      seen.add(instance);
      for (const [method, { name = method, ...definition }] of marksOf(instance)) {
        const owner = `${instance.constructor.name}.${method}`;
        if (!wrapper.isDependencyTreeStatic() || wrapper.isTransient)
          throw new HandlerError(
            `The handler ${owner} needs a provider of the default scope, since a step has no request.`,
          );
        if (handlers.has(name))
          throw new HandlerError(`${owners.get(name) ?? '"handlers"'} and ${owner} both give the handler "${name}".`);
        const run: HandlerFunction = (params, ctx) =>
          (instance as Record<string, HandlerFunction>)[method]!(params, ctx);
        handlers.set(name, { ...definition, run });
        owners.set(name, owner);
      }
    }
  }
  return Object.fromEntries(handlers);
}

/** A subclass's mark replaces that of the class above it. */
function marksOf(object: object | null): Map<string, EddyHandlerOptions> {
  if (object === null) return new Map();
  return new Map([...marksOf(Object.getPrototypeOf(object) as object | null), ...(marks.get(object) ?? [])]);
}
