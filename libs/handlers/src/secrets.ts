import { isDeepStrictEqual } from 'node:util';
import { marked, MASK, withoutMarks } from '#libs/engine';
import { BigInteger, isContainer, isJsonObject, type Json } from '#libs/json';
import { isBinary, toBinary } from './binary.js';
import type { HandlerCall } from './contract.js';
import type { KnownSecrets, SecretPattern } from './known-secrets.js';
import { DISTINCTIVE_FROM, escapeJson, formsOf, hasLength, MASKED_WITHIN_FROM } from './secret-forms.js';

/** In place of a secret's name: the step was given this text, and nothing else looks like it, so no data is lost. */
const ECHO = '';

/** What one attempt has read, or made from what it read. */
class SecretsInUse {
  /** The values, by name. */
  readonly secrets = new Map<string, string>();
  /** By their text. */
  readonly patterns = new Map<string, SecretPattern>();
  /** Never masked, but still kept from other origins. */
  readonly shortDerived = new Set<string>();
  /** Lists and mappings that spell a secret out in parts too short to mask. */
  readonly containers: { name: string; value: Json }[] = [];
}

/** What one attempt must not repeat. */
export class Secrets {
  /** Whether masking has changed data, rather than an echo. */
  changedData = false;
  #read: SecretsInUse | undefined;

  constructor(
    private readonly known: KnownSecrets,
    private readonly readByRun: HandlerCall['secretsRead'],
  ) {}

  /** Made on demand, since most attempts read none. */
  private get read(): SecretsInUse {
    return (this.#read ??= new SecretsInUse());
  }

  addSecret(name: string, value: string): void {
    this.known.values.given?.(name, value);
    this.read.secrets.set(name, value);
    this.read.patterns.set(value, { name: this.nameFor(value, [name]), value, forms: formsOf(value) });
  }

  /**
   * @param source The template that gave it. Parts that are quoted there are no secret.
   * @param names The secrets that it was made from.
   */
  addDerived(value: Json, source = '', names = [...this.read.secrets.keys()]): void {
    if (!isContainer(value)) return this.addText(String(value ?? ''), names);
    const parts = partsOf(value).filter((part) => !source.includes(`'${part}'`) && !source.includes(`"${part}"`));
    for (const part of parts) this.addText(part, names);
    const text = JSON.stringify(value);
    this.addText(text, names);
    if (isLong(text) && !parts.every(isLong)) this.read.containers.push({ name: this.nameFor(text, names), value });
  }

  /** For what is stored. Text that is changed is marked, so that no step is handed it. */
  mask(value: Json): Json {
    const known = this.known.patternsFor(this.readByRun?.());
    if (known.length === 0 && !this.#read) return value;
    return this.maskValue(value, [...this.read.patterns.values(), ...known]);
  }

  maskText(text: string): string {
    return this.mask(text) as string;
  }

  /** For what is only shown. */
  hide(value: Json): Json {
    const { changedData } = this;
    const hidden = withoutMarks(this.mask(value));
    this.changedData = changedData;
    return hidden;
  }

  /** Whether any of it is in a value, however short. */
  areIn(value: Json): boolean {
    const text = JSON.stringify(value);
    const short = [...this.read.secrets.values(), ...this.read.shortDerived].map((part) => escapeJson(part.trim()));
    return JSON.stringify(this.hide(value)) !== text || short.some((part) => part !== '' && text.includes(part));
  }

  private addText(text: string, names: string[]): void {
    const { patterns, shortDerived } = this.read;
    if (!isLong(text)) shortDerived.add(text);
    else if (!patterns.has(text))
      patterns.set(text, { name: this.nameFor(text, names), value: text, forms: formsOf(text) });
  }

  private nameFor(text: string, names: string[]): string {
    const texts = [text, ...names.map((name) => this.read.secrets.get(name)!)];
    return texts.every((each) => hasLength(each, DISTINCTIVE_FROM)) ? ECHO : names.join(' or ');
  }

  private maskValue(value: Json, patterns: SecretPattern[]): Json {
    if (typeof value === 'string') {
      const found = maskMatches(value, patterns);
      return found ? this.mark(found.text, found.name) : value;
    }
    if (typeof value === 'number' || value instanceof BigInteger) {
      const found = isLong(String(value)) && maskMatches(String(value), patterns);
      return found ? this.mark(MASK, found.name) : value;
    }
    if (typeof value === 'boolean' || value === null) return value;
    const whole = this.read.containers.find((candidate) => isDeepStrictEqual(candidate.value, value));
    if (whole) return this.mark(MASK, whole.name);
    if (Array.isArray(value)) return value.map((item) => this.maskValue(item, patterns));
    const entries = Object.entries(
      isBinary(value) ? this.maskBytes(value.base64, value.content_type, patterns) : value,
    );
    return Object.fromEntries(
      entries.map(([key, item]) => [this.maskValue(key, patterns) as string, this.maskValue(item, patterns)]),
    );
  }

  private maskBytes(base64: string, content_type: string, patterns: SecretPattern[]): Record<string, Json> {
    const found = maskMatches(Buffer.from(base64, 'base64').toString('latin1'), patterns);
    if (!found) return { base64, content_type };
    return { base64: this.mark(toBinary(Buffer.from(found.text, 'latin1')).base64, found.name), content_type };
  }

  private mark(text: string, name: string): string {
    if (name === ECHO) return text;
    this.changedData = true;
    return marked(text, name);
  }
}

function isLong(text: string): boolean {
  return hasLength(text, MASKED_WITHIN_FROM);
}

function partsOf(value: Json): string[] {
  if (!isContainer(value)) return value === null ? [] : [String(value)];
  return [...(isJsonObject(value) ? Object.keys(value) : []), ...Object.values(value).flatMap(partsOf)];
}

/**
 * The text with its secrets masked, if it has any, and the first that is no echo. All matches are found before any is
 * replaced, so that of two which overlap neither leaves a remnant.
 */
function maskMatches(text: string, patterns: SecretPattern[]): { text: string; name: string } | undefined {
  const spans: { start: number; end: number; name: string }[] = [];
  for (const { name, value, forms } of patterns) {
    if (text === value && text !== '') spans.push({ start: 0, end: text.length, name });
    for (const form of forms) {
      for (let start = text.indexOf(form); start >= 0; start = text.indexOf(form, start + form.length))
        spans.push({ start, end: start + form.length, name });
    }
  }
  if (spans.length === 0) return undefined;
  const found = { text: '', name: ECHO };
  let reached = 0;
  // Of equal spans the attempt's own comes first, as it does in `sought`.
  for (const { start, end, name } of spans.sort((a, b) => a.start - b.start || b.end - a.end)) {
    if (start >= reached) found.text += text.slice(reached, start) + MASK;
    if (end > reached) found.name ||= name;
    reached = Math.max(reached, end);
  }
  found.text += text.slice(reached);
  return found;
}
