import { isDeepStrictEqual } from 'node:util';
import { isJsonObject, type Json } from '#libs/expression';
import { isBinary, toBinary } from './binary.js';

const MASK = '***';
/** Shorter text turns up in ordinary data by chance. */
const LONG = 8;

/** What one attempt has read, or made from what it read. */
class Read {
  /** Masked wherever they occur. */
  readonly forms = new Set<string>();
  /** Masked only as a whole string. */
  readonly shortSecrets = new Set<string>();
  /** Never masked, but still kept from other origins. */
  readonly shortDerived = new Set<string>();
  /** Lists and mappings that spell a secret out in parts too short to mask. */
  readonly wholes: Json[] = [];
}

/** What one attempt must not repeat. */
export class Secrets {
  #read: Read | undefined;

  /** @param known The forms of each long secret that any attempt has read, as a service may echo it to a later step. */
  constructor(private readonly known: Map<string, string[]>) {}

  /** Made on demand, since most attempts read none. */
  private get read(): Read {
    return (this.#read ??= new Read());
  }

  addSecret(secret: string): void {
    if (!isLong(secret)) this.read.shortSecrets.add(secret);
    else if (!this.known.has(secret)) this.known.set(secret, formsOf(secret));
  }

  /** @param source The template that gave it. Parts that are quoted there are no secret. */
  addDerived(value: Json, source = ''): void {
    if (typeof value !== 'object' || value === null) {
      this.addText(String(value ?? ''));
      return;
    }
    const parts = partsOf(value).filter((part) => !source.includes(`'${part}'`) && !source.includes(`"${part}"`));
    for (const part of parts) this.addText(part);
    const text = JSON.stringify(value);
    this.addText(text);
    if (isLong(text) && !parts.every(isLong)) this.read.wholes.push(value);
  }

  mask(value: Json): Json {
    if (this.known.size === 0 && !this.#read?.forms.size && !this.#read?.shortSecrets.size) return value;
    return this.maskValue(value, this.allForms());
  }

  maskText(text: string): string {
    return this.mask(text) as string;
  }

  /** Whether any of it is in a value, however short. */
  areIn(value: Json): boolean {
    const text = JSON.stringify(value);
    const short = [...this.read.shortSecrets, ...this.read.shortDerived].map((part) => escapeJson(part.trim()));
    return JSON.stringify(this.mask(value)) !== text || short.some((part) => part !== '' && text.includes(part));
  }

  private addText(text: string): void {
    if (!isLong(text)) this.read.shortDerived.add(text);
    else if (!this.known.has(text) && !this.read.forms.has(text))
      for (const form of formsOf(text)) this.read.forms.add(form);
  }

  private allForms(): string[] {
    const forms = [...this.read.forms];
    for (const more of this.known.values()) forms.push(...more);
    return forms;
  }

  private maskValue(value: Json, forms: string[]): Json {
    if (typeof value === 'string')
      return value !== '' && this.read.shortSecrets.has(value) ? MASK : blank(value, forms);
    if (typeof value === 'number') return blank(String(value), forms).includes(MASK) ? MASK : value;
    if (typeof value === 'boolean' || value === null) return value;
    if (this.read.wholes.some((whole) => isDeepStrictEqual(whole, value))) return MASK;
    if (Array.isArray(value)) return value.map((item) => this.maskValue(item, forms));
    const entries = Object.entries(isBinary(value) ? this.maskBytes(value.base64, value.content_type, forms) : value);
    return Object.fromEntries(
      entries.map(([key, item]) => [this.maskValue(key, forms) as string, this.maskValue(item, forms)]),
    );
  }

  private maskBytes(base64: string, contentType: string, forms: string[]): Record<string, Json> {
    const bytes = Buffer.from(base64, 'base64').toString('latin1');
    const masked = this.maskValue(bytes, forms) as string;
    return masked === bytes
      ? { base64, content_type: contentType }
      : toBinary(Buffer.from(masked, 'latin1'), contentType);
  }
}

function isLong(text: string): boolean {
  return [...text.slice(0, 2 * LONG)].length >= LONG;
}

function partsOf(value: Json): string[] {
  if (typeof value !== 'object') return [String(value)];
  return [...(isJsonObject(value) ? Object.keys(value) : []), ...Object.values(value ?? {}).flatMap(partsOf)];
}

function escapeJson(text: string): string {
  return JSON.stringify(text).slice(1, -1);
}

/** The ways in which text comes back from a service or a library. */
function formsOf(text: string): string[] {
  const bytes = Buffer.from(text);
  const wellFormed = bytes.toString();
  const hex = (character: string, digits: number): string => character.charCodeAt(0).toString(16).padStart(digits, '0');
  const json = escapeJson(text);
  const asciiJson = json.replace(/[\x7f-\uffff]/g, (character) => `\\u${hex(character, 4)}`);
  const component = encodeURIComponent(wellFormed);
  const strict = component.replace(/[!'()*]/g, (character) => `%${hex(character, 2).toUpperCase()}`);
  const form = new URLSearchParams({ '': text }).toString().slice(1);
  const percent = [component, strict, form, encodeURI(wellFormed)].flatMap((encoded) => [
    encoded,
    encoded.replaceAll('%20', '+'),
    encoded.replaceAll('+', '%20'),
    encoded.replace(/%[0-9A-F]{2}/g, (escape) => escape.toLowerCase()),
  ]);
  const forms = [
    ...[text, text.trim(), text.toLowerCase()],
    ...[bytes.toString('latin1'), bytes.toString('base64')],
    ...[json, escapeJson(json), asciiJson, json.replaceAll('/', '\\/'), asciiJson.replaceAll('/', '\\/')],
    ...percent,
  ];
  return [...new Set(forms)].filter(isLong);
}

/** All matches are found before any is replaced, so that of two which overlap neither leaves a remnant. */
function blank(text: string, forms: string[]): string {
  if (text.length < LONG) return text;
  const spans: [start: number, end: number][] = [];
  for (const form of forms) {
    for (let at = text.indexOf(form); at >= 0; at = text.indexOf(form, at + form.length)) {
      spans.push([at, at + form.length]);
    }
  }
  let masked = '';
  let reached = 0;
  for (const [start, end] of spans.sort((a, b) => a[0] - b[0])) {
    if (start >= reached) masked += text.slice(reached, start) + MASK;
    reached = Math.max(reached, end);
  }
  return masked + text.slice(reached);
}
