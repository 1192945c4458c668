import { nearest } from '#libs/expression';
import { getKey, isJsonObject } from '#libs/json';
import type { HandlerDeclaration } from '#libs/flow';
import { describeSchemas, handlerSchemaProblem } from './declared-schemas.js';
import type { HandlerDefinition } from './handler.js';

/** This error says that handlers could not be loaded or registered. Its message can be shown to a user. */
export class HandlerError extends Error {
  override name = 'HandlerError';
}

type Rules = Record<string, [isValid: (value: unknown) => boolean, wanted: string]>;

const isName = (value: unknown): boolean => typeof value === 'string' && value !== '';
const isNames = (value: unknown): boolean => Array.isArray(value) && value.every(isName);
const isFunction = (value: unknown): boolean => typeof value === 'function';
export const isCredits = (value: unknown): boolean => Number.isFinite(value) && (value as number) >= 0;
const isSchema = (value: unknown): boolean => isFunction(value) || isJsonObject(value);

const SCHEMA = "a JSON Schema, or a Standard Schema such as zod's";

const DEFINITION: Rules = {
  run: [isFunction, 'a function'],
  outcomes: [isNames, 'a list of names'],
  required: [isNames, 'a list of names'],
  params: [isSchema, SCHEMA],
  returns: [isSchema, SCHEMA],
  input: [isName, 'the name of a payload type'],
  output: [isName, 'the name of a payload type'],
  price: [isJsonObject, 'an object with per_call or per_character'],
};

const PRICE: Rules = {
  per_call: [isCredits, 'a number from 0 up'],
  per_character: [isCredits, 'a number from 0 up'],
};

/** Checks handlers by name, and gives each in the long form. */
export function checkHandlers(handlers: unknown, place = ''): [name: string, definition: HandlerDefinition][] {
  if (!isJsonObject(handlers) || Symbol.iterator in handlers) {
    throw new HandlerError(`The handlers${place} must be an object that maps each name to a handler.`);
  }
  return Object.entries(handlers as object).map(([name, handler]: [string, unknown]) => {
    const subject = `The handler "${name}"${place}`;
    const definition = (isFunction(handler) ? { run: handler } : handler) as HandlerDefinition;
    if (isJsonObject(definition)) checkKeys(definition, DEFINITION, subject, '');
    if (!isFunction(definition?.run)) {
      throw new HandlerError(`${subject} must be a function, or an object with a "run" function.`);
    }
    checkKeys(definition.price ?? {}, PRICE, subject, 'price.');
    for (const key of ['params', 'returns'] as const) {
      const problem = definition[key] && handlerSchemaProblem(definition[key]);
      if (problem) throw new HandlerError(`${subject} is malformed: "${key}" must be ${SCHEMA}, but ${problem}.`);
    }
    return [name, definition];
  });
}

function checkKeys(object: object, rules: Rules, subject: string, prefix: string): void {
  for (const [key, value] of Object.entries(object)) {
    const rule = getKey(rules, key);
    if (!rule) {
      const known = Object.keys(rules);
      const near = nearest(key, known);
      const advice = near ? `Did you mean "${near}"?` : `The keys are ${known.join(', ')}.`;
      throw new HandlerError(`${subject} has the unknown key "${prefix}${key}". ${advice}`);
    }
    if (value !== undefined && !rule[0](value)) {
      throw new HandlerError(`${subject} is malformed: "${prefix}${key}" must be ${rule[1]}.`);
    }
  }
}

export function declarationOf(definition: Omit<HandlerDefinition, 'run'>): HandlerDeclaration {
  const { outcomes, required, input, output, price } = definition;
  return {
    outcomes: [...new Set(outcomes)].filter((name) => name !== 'success' && name !== 'failure'),
    required: [...new Set(required)],
    ...(input && { input }),
    ...(output && { output }),
    ...(price && { price: { ...price } }),
    ...describeSchemas(definition),
  };
}
