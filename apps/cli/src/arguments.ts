import type { RunQuery } from '#libs/client';
import { isContainer, parseJson, type Json } from '#libs/json';
import { parseData } from '#libs/flow';
import { readText, Refusal } from '#libs/sdk';
import type { Io } from './io.js';
import type { Options } from './options.js';

/** Parses a JSON argument and keeps its 64-bit integers. An argument that was not given is undefined. */
export function jsonArgument(name: string, text: string | undefined): Json | undefined {
  if (text === undefined) return undefined;
  let value: Json;
  try {
    value = parseJson(text);
  } catch (error) {
    const advice = `Text needs double quotes, inside the shell's own: '"eu"' or '{"region": "eu"}'.`;
    throw Refusal.of('usage', `${name} is not JSON: ${(error as Error).message}\n${advice}`);
  }
  // It is read as a file is, so that a key written twice is refused in both.
  return isContainer(value) ? dataIn(text, name) : value;
}

export function inputsOf({ input, inputFile }: Options, io: Io): Json | undefined {
  if (inputFile === undefined) return jsonArgument('--input', input);
  const file = inputFile === '-' ? 'standard input' : inputFile;
  const inputs = dataIn(readText(inputFile === '-' ? io.stdin : inputFile), file);
  // Most often the command before it in a pipe has failed, and the defaults are not what was meant.
  if (inputs === null) throw Refusal.of('invalid_input', `There is nothing in ${file}. For no inputs, write {}.`);
  return inputs;
}

export function labelsOf({ label }: Options): Record<string, string> | undefined {
  if (label === undefined) return undefined;
  const labels = new Map<string, string>();
  for (const text of label) {
    const name = text.slice(0, text.indexOf('='));
    if (labels.has(name)) throw Refusal.of('usage', `--label ${name} is given more than once.`);
    labels.set(name, text.slice(name.length + 1));
  }
  return Object.fromEntries(labels);
}

type Filters = Omit<RunQuery, 'flow' | 'children' | 'parent' | 'since' | 'until' | 'cursor'>;

/** Gives the filters that lists and bulk actions share. */
export function filtersOf(options: Options): Filters {
  const { status, limit, label, retried, uncompensated } = options;
  const { errorCode: error_code, errorNode: error_node, failedItems: failed_items } = options;
  return { status, limit, label, error_code, error_node, retried, failed_items, uncompensated };
}

/** Parses the YAML or JSON text of a file. */
export function dataIn(text: string, file: string): Json {
  const parsed = parseData(text, file);
  if ('diagnostics' in parsed) throw new Refusal(parsed.diagnostics.map((diagnostic) => ({ ...diagnostic, file })));
  return parsed.value;
}
