import { formatPath, nearest } from '#libs/expression';
import { isContainer, isJsonObject, type Json, type JsonObject, type JsonPath } from '#libs/json';
import type { Diagnostic, Locate } from '#libs/flow';
import { Refusal } from '#libs/runtime';
import { valueText } from './differences.js';

const PROBLEMS_MAX = 50;

/** Gathers the problems of a test, each with its place. After a problem, a check gives an empty value to go on with. */
export class Checker {
  readonly #diagnostics: Diagnostic[] = [];

  constructor(
    private readonly locate?: Locate,
    private readonly file?: string,
  ) {}

  /** `problem` goes on from the path, which is the subject of its sentence. */
  refuse(path: JsonPath, problem: string, code = 'schema'): void {
    const message = `${formatPath(path) || 'A test'} ${problem}`;
    const place = { line: null, column: null, ...this.locate?.(path), ...(this.file && { file: this.file }) };
    if (this.#diagnostics.push({ severity: 'error', code, node: null, message, ...place }) === PROBLEMS_MAX) {
      this.conclude();
    }
  }

  /** @throws Refusal if there has been a problem. */
  conclude(): void {
    if (this.#diagnostics.length > 0) throw new Refusal(this.#diagnostics);
  }

  /** Without `keys`, it may have any. A key with nothing after it, which is null in YAML, is an empty mapping. */
  mapping(value: Json | undefined, path: JsonPath, keys?: readonly string[]): JsonObject {
    if (!isJsonObject(value)) {
      if (value !== undefined && value !== null) this.mistyped(value, path, 'a mapping');
      return {};
    }
    for (const key of keys ? Object.keys(value) : []) {
      if (!keys!.includes(key)) this.refuse([...path, key], `is an unknown key. ${advice(key, keys!)}`);
    }
    return value;
  }

  list(value: Json | undefined, path: JsonPath, least = 0): Json[] {
    const list = value ?? [];
    if (Array.isArray(list) && list.length >= least) return list;
    this.mistyped(value, path, least > 0 ? 'a list that is not empty' : 'a list');
    return [];
  }

  /** A number or a boolean is text that was left unquoted. */
  text(value: Json | undefined, path: JsonPath): string {
    if (value !== undefined && value !== null && !isContainer(value)) return String(value);
    this.mistyped(value, path, 'text');
    return '';
  }

  optionalText(value: Json | undefined, path: JsonPath): string | undefined {
    return value === undefined ? undefined : this.text(value, path);
  }

  mistyped(value: Json | undefined, path: JsonPath, wanted: string): void {
    this.refuse(path, `must be ${wanted}, but is ${value === undefined ? 'missing' : valueText(value)}.`);
  }
}

/** A sentence that offers the nearest of the candidates, or else lists them. */
export function advice(word: string, candidates: readonly string[]): string {
  const guess = nearest(word, candidates);
  if (guess !== undefined) return `Did you mean "${guess}"?`;
  if (candidates.length === 0) return 'Remove it.';
  return `Use one of ${candidates.slice(0, 20).join(', ')}${candidates.length > 20 ? ', …' : '.'}`;
}
