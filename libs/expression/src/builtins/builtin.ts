import type { Json } from '#libs/json';
import { Fault } from '../error.js';
import type { Value } from '../runtime/value.js';
import { showUnknown, toJson } from '../runtime/conversions.js';

export type Keywords = ReadonlyMap<string, Value>;
export const NO_KEYWORDS: Keywords = new Map();

/** A builtin is a filter, a test or a method. */
export type Builtin<Subject = Value> = (subject: Subject, args: Value[], keywords: Keywords) => Value;

type Binder = (args: Value[], keywords: Keywords) => (Value | undefined)[];

/** Puts arguments in the order of `signature`, such as `'old new count?'`, where `?` marks an optional one. */
export function binder(signature: string): Binder {
  const parameters = signature === '' ? [] : signature.split(' ');
  const names = parameters.map((parameter) => parameter.replace('?', ''));
  const required = parameters.filter((parameter) => !parameter.endsWith('?')).length;
  return (args, keywords) => {
    if (args.length > names.length) {
      throw new Fault(
        names.length === 0 ? 'it takes no arguments' : `too many arguments; it takes ${names.join(', ')}`,
      );
    }
    if (keywords.size === 0 && args.length >= required) return args;
    const bound: (Value | undefined)[] = names.map((_, index) => args[index]);
    for (const [name, value] of keywords) {
      const index = names.indexOf(name);
      if (index === -1) throw new Fault(`there is no argument ${showUnknown(name, names)}`);
      if (index < args.length) throw new Fault(`the argument '${name}' is given twice`);
      bound[index] = value;
    }
    const missing = names.find((_, index) => index < required && bound[index] === undefined);
    if (missing) throw new Fault(`the argument '${missing}' is missing`);
    return bound;
  };
}

/**
 * Makes builtins whose subject is read by `accept` and whose arguments are plain JSON. An optional argument that
 * was left out is passed as undefined, so `run` must give that parameter a default.
 */
export function builtinsOn<Subject>(
  accept: (subject: Value) => Subject,
): (signature: string, run: (subject: Subject, ...args: Json[]) => Value) => Builtin {
  return (signature, run) => {
    const bind = binder(signature);
    return (subject, args, keywords) => {
      const accepted = accept(subject);
      const bound = bind(args, keywords);
      if (bound.length === 0) return run(accepted);
      return run(accepted, ...(bound.map((arg) => (arg === undefined ? arg : toJson(arg))) as Json[]));
    };
  };
}

export const onJson = builtinsOn(toJson);
export const onAnything = builtinsOn((subject) => subject);

/** Builds a Map, so that a name from a user's text cannot reach a prototype. */
export function table(entries: Record<string, Builtin>): ReadonlyMap<string, Builtin> {
  return new Map(Object.entries(entries));
}

export function find(builtins: ReadonlyMap<string, Builtin>, kind: string, name: string): Builtin {
  const builtin = builtins.get(name);
  if (!builtin) throw new Fault(`unknown ${kind} ${showUnknown(name, builtins.keys())}`);
  return builtin;
}
