import { BigInteger } from './big-integer.js';
import { placeOf } from './wording.js';
import { CONTAINERS_MAX, DEPTH_MAX, TOO_MANY_DIGITS, VALUES_MAX } from './limits.js';
import { isContainer, type Json, type JsonObject } from './values.js';

const TOKEN = /[{}[\],:"]|true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;
const NOT_SPACE = /[^ \t\r\n]|$/g;
const NOT_PLAIN = /["\\]|[^ -\uffff]|$/g;
const ESCAPE = /\\(?:["\\/bfnrt]|u[\da-fA-F]{4})/y;
/** Databases and spreadsheets write whole numbers with a point too. */
const WHOLE = /^(-?\d+)(?:\.0+)?$/;

/**
 * Parses strict JSON. An integer that a double would round becomes a `BigInteger`. Throws a SyntaxError, or a
 * RangeError if the text holds too many values. The outermost `wrappers` levels do not count towards the limit on depth.
 */
export function parseJson(text: string, wrappers = 0): Json {
  if (text.length > CONTAINERS_MAX) checkCounts(text);
  try {
    const value = JSON.parse(text) as Json;
    if (isOrdinary(value, -wrappers)) return value;
  } catch {
    // The scan names the place, in words that do not depend on the version of Node.
  }
  const scan = new Scan(text);
  const quoted = JSON.parse(scan.rewrite(-wrappers)) as Json;
  return scan.hasBigIntegers ? withBigIntegers(quoted, JSON.parse(text) as Json) : quoted;
}

/** Restores big integers in `quoted`, in place. Each one is a text in `quoted` and a number in `rounded`. */
function withBigIntegers(quoted: Json, rounded: Json): Json {
  if (typeof quoted === 'string') return typeof rounded === 'number' ? BigInteger.parse(quoted)! : quoted;
  if (!isContainer(quoted)) return quoted;
  const [items, others] = [quoted, rounded] as [JsonObject, JsonObject];
  for (const key of Array.isArray(quoted) ? quoted.keys() : Object.keys(quoted)) {
    items[key] = withBigIntegers(items[key]!, others[key]!);
  }
  return quoted;
}

/** The counts are checked first, because `JSON.parse` cannot be stopped halfway. */
function checkCounts(text: string): void {
  const { commas, containers } = countMarks(text);
  if (containers > CONTAINERS_MAX) throw new RangeError('it holds more than 2,000,000 lists and mappings');
  if (commas >= VALUES_MAX) throw new RangeError('it holds more than 8,000,000 values');
}

/** Counts the punctuation outside the strings of a JSON text, and finds its greatest depth, without parsing it. */
export function countMarks(text: string): { commas: number; colons: number; containers: number; depth: number } {
  let [commas, colons, containers, open, depth, inString] = [0, 0, 0, 0, 0, false];
  for (let index = 0; index < text.length; index++) {
    const character = text[index];
    if (character === '"') inString = !inString;
    else if (character === '\\') index++;
    else if (inString) continue;
    else if (character === ',') commas++;
    else if (character === ':') colons++;
    else if (character === ']' || character === '}') open--;
    else if (character === '[' || character === '{') {
      containers++;
      depth = Math.max(depth, ++open);
    }
  }
  return { commas, colons, containers, depth };
}

function isOrdinary(value: Json, depth: number): boolean {
  if (typeof value === 'number') return Math.abs(value) <= Number.MAX_SAFE_INTEGER && !Object.is(value, -0);
  if (typeof value !== 'object' || value === null) return true;
  if (depth === DEPTH_MAX) return false;
  if (Array.isArray(value)) return value.every((item) => isOrdinary(item, depth + 1));
  for (const key in value) if (!isOrdinary((value as JsonObject)[key]!, depth + 1)) return false;
  return true;
}

/** Checks a document, and puts its big integers in quotes. */
class Scan {
  hasBigIntegers = false;
  private token = '';
  private start = 0;
  private end = 0;
  private rewritten = '';
  private copied = 0;

  constructor(private readonly text: string) {}

  rewrite(depth: number): string {
    this.advance();
    this.value(depth);
    if (this.start < this.text.length) this.fail('expected nothing after the value');
    return this.rewritten + this.text.slice(this.copied);
  }

  private value(depth: number): void {
    if (this.token === '[') return this.container(']', depth);
    if (this.token === '{') return this.container('}', depth);
    if (/^[-\d]/.test(this.token)) this.number();
    else if (!/^["tfn]/.test(this.token)) this.fail('expected a value');
    this.advance();
  }

  private container(closer: string, depth: number): void {
    if (depth === DEPTH_MAX) this.fail(`nested more than ${DEPTH_MAX} deep`);
    this.advance();
    if (this.accept(closer)) return;
    do {
      if (closer === '}' && !this.accept('"')) this.fail('expected a key in double quotes');
      if (closer === '}' && !this.accept(':')) this.fail("expected ':'");
      this.value(depth + 1);
    } while (this.accept(','));
    if (!this.accept(closer)) this.fail(`expected ',' or '${closer}'`);
  }

  private number(): void {
    const value = Number(this.token);
    const digits = Number.isSafeInteger(value) ? undefined : WHOLE.exec(this.token)?.[1];
    if (digits !== undefined) this.bigInteger(digits);
    else if (!Number.isFinite(value)) this.fail('the number is too large');
    else if (value === 0) this.replace('0');
  }

  private bigInteger(digits: string): void {
    if (BigInteger.parse(digits) === undefined) this.fail(TOO_MANY_DIGITS);
    this.hasBigIntegers = true;
    this.replace(`"${digits}"`);
  }

  private replace(token: string): void {
    this.rewritten += this.text.slice(this.copied, this.start) + token;
    this.copied = this.end;
  }

  private accept(token: string): boolean {
    if (this.token !== token) return false;
    this.advance();
    return true;
  }

  private advance(): void {
    this.start = this.find(NOT_SPACE, this.end)!.index;
    this.token = this.find(TOKEN, this.start)?.[0] ?? '';
    this.end = this.start + this.token.length;
    if (this.token === '"') this.skipString();
  }

  private skipString(): void {
    for (;;) {
      const { 0: stop, index } = this.find(NOT_PLAIN, this.end)!;
      if (stop === '') this.fail('the string is never closed');
      const passed = stop === '"' ? stop : this.find(ESCAPE, index)?.[0];
      if (!passed) this.fail(stop === '\\' ? 'unknown escape' : 'a control character must be escaped', index);
      this.end = index + passed.length;
      if (stop === '"') return;
    }
  }

  private find(pattern: RegExp, from: number): RegExpExecArray | null {
    pattern.lastIndex = from;
    return pattern.exec(this.text);
  }

  private fail(reason: string, offset = this.start): never {
    const end = offset === this.text.length ? ', where the text ends' : '';
    throw new SyntaxError(`${reason} at ${placeOf(this.text, offset)}${end}`);
  }
}
