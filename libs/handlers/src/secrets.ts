import { isDeepStrictEqual } from 'node:util';
import { marked, MASK, withoutMarks } from '#libs/engine';
import { BigInteger, isContainer, isJsonObject, type Json } from '#libs/json';
import { isBinary, toBinary } from './binary.js';
import type { HandlerCall } from './contract.js';
import type { KnownSecrets, SecretPattern } from './known-secrets.js';
import {
  DISTINCTIVE_FROM,
  escapeJson,
  formsOf,
  GIVEN_MASKED_WITHIN_FROM,
  hasLength,
  MASKED_WITHIN_FROM,
} from './secret-forms.js';

/** This name marks a match that can only be the step's own secret coming back. Masking it loses no data. */
const ECHO = '';

/** Holds the secrets that one attempt has read, and the values that it derived from them. */
class SecretsInUse {
  /** Maps each secret's name to its value. */
  readonly secrets = new Map<string, string>();
  /** Maps each text to its pattern. */
  readonly patterns = new Map<string, SecretPattern>();
  /** These derived texts are too short to mask, but a redirect still must not send them to another origin. */
  readonly shortDerived = new Set<string>();
  /** These lists and mappings hold a secret in parts that are too short to mask, so each is masked whole. */
  readonly containers: { name: string; value: Json }[] = [];
}

/** Masks secrets in the result, the errors and the log lines of one attempt. */
export class Secrets {
  /** This is set once masking has changed something other than an echo of the step's own secret. */
  changedData = false;
  #read: SecretsInUse | undefined;

  constructor(
    private readonly known: KnownSecrets,
    private readonly readByRun: HandlerCall['secretsRead'],
  ) {}

  /** This state is made on demand, since most attempts read no secret. */
  private get read(): SecretsInUse {
    return (this.#read ??= new SecretsInUse());
  }

  addSecret(name: string, value: string): void {
    this.known.values.given?.(name, value);
    this.read.secrets.set(name, value);
    const forms = formsOf(value, GIVEN_MASKED_WITHIN_FROM);
    this.read.patterns.set(value, { name: this.nameFor(value, [name]), value, forms });
  }

  /**
   * Registers a value that was computed from secrets.
   * @param source The template that gave the value. Parts that are quoted there are not secret.
   * @param names The secrets that the value was made from.
   */
  addDerived(value: Json, source = '', names = [...this.read.secrets.keys()]): void {
    if (!isContainer(value)) return this.addText(String(value ?? ''), names);
    const parts = partsOf(value).filter((part) => !source.includes(`'${part}'`) && !source.includes(`"${part}"`));
    for (const part of parts) this.addText(part, names);
    const text = JSON.stringify(value);
    this.addText(text, names);
    if (isLong(text) && !parts.every(isLong)) this.read.containers.push({ name: this.nameFor(text, names), value });
  }

  /** Masks a value that will be stored. Changed text is marked, so that it is not passed to a later step. */
  mask(value: Json): Json {
    const known = this.known.patternsFor(this.readByRun?.());
    if (known.length === 0 && !this.#read) return value;
    return this.maskValue(value, [...this.read.patterns.values(), ...known]);
  }

  maskText(text: string): string {
    return this.mask(text) as string;
  }

  /** Masks a value that will only be shown, and leaves no marks. */
  hide(value: Json): Json {
    const { changedData } = this;
    const hidden = withoutMarks(this.mask(value));
    this.changedData = changedData;
    return hidden;
  }

  /** Tells whether a value contains any secret, however short. */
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
      const found = this.secretInNumber(String(value), patterns);
      return found ? this.mark(MASK, found.name) : value;
    }
    if (typeof value === 'boolean' || value === null) return value;
    const whole = this.read.containers.find((candidate) => isDeepStrictEqual(candidate.value, value));
    if (whole) return this.mark(MASK, whole.name);
    if (Array.isArray(value)) return value.map((item) => this.maskValue(item, patterns));
    const entries = Object.entries(
      isBinary(value) ? { ...value, base64: this.maskBytes(value.base64, patterns) } : value,
    );
    return Object.fromEntries(
      entries.map(([key, item]) => [this.maskValue(key, patterns) as string, this.maskValue(item, patterns)]),
    );
  }

  /** A few digits turn up in long numbers by chance, so a short secret matches only a whole number. */
  private secretInNumber(digits: string, patterns: SecretPattern[]): { name: string } | undefined {
    if (isLong(digits)) return maskMatches(digits, patterns, MASKED_WITHIN_FROM);
    return digits.length >= GIVEN_MASKED_WITHIN_FROM ? this.#read?.patterns.get(digits) : undefined;
  }

  private maskBytes(base64: string, patterns: SecretPattern[]): string {
    const found = maskMatches(Buffer.from(base64, 'base64').toString('latin1'), patterns);
    return found ? this.mark(toBinary(Buffer.from(found.text, 'latin1')).base64, found.name) : base64;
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
 * Masks the secrets in a text, and names the first one that is not an echo. Gives undefined if there are none. All
 * matches are found before any is replaced, so that overlapping matches leave no remnant.
 */
function maskMatches(text: string, patterns: SecretPattern[], least = 0): { text: string; name: string } | undefined {
  const spans: { start: number; end: number; name: string }[] = [];
  for (const { name, value, forms } of patterns) {
    if (text === value && text !== '') spans.push({ start: 0, end: text.length, name });
    for (const form of forms) {
      if (form.length < least) continue;
      for (let start = text.indexOf(form); start >= 0; start = text.indexOf(form, start + form.length))
        spans.push({ start, end: start + form.length, name });
    }
  }
  if (spans.length === 0) return undefined;
  const found = { text: '', name: ECHO };
  let reached = 0;
  // Among equal spans, the attempt's own secret comes first, as it does in `patterns`.
  for (const { start, end, name } of spans.sort((a, b) => a.start - b.start || b.end - a.end)) {
    if (start >= reached) found.text += text.slice(reached, start) + MASK;
    if (end > reached) found.name ||= name;
    reached = Math.max(reached, end);
  }
  found.text += text.slice(reached);
  return found;
}
