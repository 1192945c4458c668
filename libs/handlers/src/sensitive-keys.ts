import { MASK } from '#libs/engine';
import { isContainer, setKey, type Json, type JsonObject } from '#libs/json';

/** This pattern is tested on a key in lower case, without its separators. */
const SENSITIVE =
  /pass(word|wd|phrase|code)|^(pass|pwd|auth|jwt|bearer)$|secret(?!ar)|token(?!s|i[sz])|(access|refresh|auth|api|session)tokens|authori[sz]ation|cookie|credential|(api|private|access|signing|encryption|ssh)key|connectionstring/;
/** This matches a key that only tells something about a credential, such as `token_count`. */
const ABOUT = /(count|limit|usage|length|type|name|expiresat|expiresin)$/;
const KEY_MAX = 200;
const VERDICTS_MAX = 10_000;

/** Every key of every reply is looked up here, so the map is emptied when full and keeps no order of use. */
const verdicts = new Map<string, boolean>();

/** Tells whether a key hides its whole value. Null and booleans give nothing away. */
export function isMaskedUnder(key: string, value: Json): boolean {
  return value !== null && typeof value !== 'boolean' && isSensitive(key);
}

/** Gives the value under a key as it may be shown. */
export function maskUnder(key: string, value: Json): Json {
  return isMaskedUnder(key, value) ? MASK : mask(value);
}

/** Masks the sensitive values within a value, and copies only the parts that change. */
export function mask<Value extends Json>(value: Value): Value {
  if (!isContainer(value)) return value;
  if (Array.isArray(value)) {
    let items: Json[] | undefined;
    for (let index = 0; index < value.length; index++) {
      const item = value[index]!;
      const shown = typeof item === 'object' ? mask(item) : item;
      if (shown !== item) (items ??= [...value])[index] = shown;
    }
    return (items ?? value) as Value;
  }
  const object: JsonObject = value;
  let copy: JsonObject | undefined;
  for (const key in object) {
    const item = object[key];
    const shown = item === undefined ? undefined : maskUnder(key, item);
    if (shown !== item) setKey((copy ??= { ...object }), key, shown!);
  }
  return (copy ?? object) as Value;
}

function isSensitive(key: string): boolean {
  let verdict = verdicts.get(key);
  if (verdict === undefined) {
    const letters = key.toLowerCase().replace(/[^a-z]/g, '');
    verdict = SENSITIVE.test(letters) && !ABOUT.test(letters);
    if (verdicts.size === VERDICTS_MAX) verdicts.clear();
    if (key.length <= KEY_MAX) verdicts.set(key, verdict);
  }
  return verdict;
}
