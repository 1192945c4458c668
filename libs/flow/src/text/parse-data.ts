import { countMarks, DEPTH_MAX, isJsonObject, MIB, parseJson, type Json } from '#libs/json';
import type { Diagnostic, Locate } from '../diagnostic.js';
import { lazy } from '../lazy.js';
import { JSON_MAX, YAML_MAX } from './limits.js';
import { SourceText } from './source-text.js';
import { FAULTS_MAX, YamlTree, type Fault } from './yaml-tree.js';
import { yamlValue } from './yaml-value.js';

export type ParsedData = { value: Json; locate: Locate } | { diagnostics: Diagnostic[] };

/** Reads one YAML 1.2 or JSON document. An empty one is null. `file` is its name, if it has one. */
export function parseData(written: string, file = ''): ParsedData {
  const source = new SourceText(written.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n'));
  const { length } = source.text;
  const tree = lazy(() => new YamlTree(source));
  const locate: Locate = (path, within) =>
    length > YAML_MAX || tree().isTooBig ? undefined : tree().locate(path, within);

  const json = length > JSON_MAX ? undefined : parseAsJson(source.text);
  if (json instanceof RangeError) {
    return refusal(source, [{ offset: 0, message: `This is too big: ${json.message}. Split it.` }]);
  }
  if (json !== undefined) return { value: json, locate };
  if (length > YAML_MAX) {
    const limits = `${YAML_MAX / MIB} MiB, or ${JSON_MAX / MIB} MiB of valid JSON with no key written twice`;
    return refusal(source, [{ offset: 0, message: `This is too big: the limit is ${limits}. Split it.` }]);
  }
  const nul = source.text.indexOf('\0');
  if (nul >= 0)
    return refusal(source, [{ offset: nul, message: 'The file holds a NUL character. Save it as UTF-8 text.' }]);
  if (tree().faults.length > 0) return refusal(source, tree().faults);
  const { value, faults } = yamlValue(tree().root, isMeantAsJson(source.text, file));
  return faults.length > 0 ? refusal(source, faults) : { value, locate };
}

function isMeantAsJson(text: string, file: string): boolean {
  return /\.json$/i.test(file) || (!/\.ya?ml$/i.test(file) && /^\s*\{\s*"/.test(text));
}

function refusal(source: SourceText, faults: Fault[]): ParsedData {
  const first = faults.toSorted((a, b) => a.offset - b.offset).slice(0, FAULTS_MAX);
  return {
    diagnostics: first.map(({ offset, message }) => ({
      severity: 'error',
      code: 'syntax',
      node: null,
      message,
      ...source.place(offset),
    })),
  };
}

/** Parses JSON on a fast path. Text that it declines is read as YAML, which reports the place of each fault. */
function parseAsJson(text: string): Json | RangeError | undefined {
  if (!/^\s*[[{]/.test(text)) return undefined;
  const { colons, depth } = countMarks(text);
  if (depth > DEPTH_MAX) return undefined;
  try {
    const value = parseJson(text);
    // A key that is written twice leaves fewer keys than colons.
    return keysHeld(value) === colons ? value : undefined;
  } catch (error) {
    return error instanceof RangeError ? error : undefined;
  }
}

function keysHeld(value: Json): number {
  if (Array.isArray(value)) return value.reduce<number>((sum, item) => sum + keysHeld(item), 0);
  return isJsonObject(value) ? Object.values(value).reduce<number>((sum, item) => sum + 1 + keysHeld(item), 0) : 0;
}
