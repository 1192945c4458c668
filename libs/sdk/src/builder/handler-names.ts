import type { Handler, Handlers } from '#libs/handlers';
import { Refusal } from '#libs/runtime';

export function nameOfHandler(handler: string | Handler, handlers: Handlers): string {
  const name = typeof handler === 'string' ? handler : Object.keys(handlers).find((key) => handlers[key] === handler);
  if (name !== undefined) return name;
  const message = 'A flow calls a handler by name, and this one has none. Add it to the "handlers" of the builder.';
  throw Refusal.of('unknown_handler', message);
}
