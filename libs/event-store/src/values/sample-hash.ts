/** Quick hashes of a small part of a value. They only pick the candidates for a full comparison. */

const HEAD_PARTS = 3;
/** Each of a value's first parts is looked at for this many of its own parts. */
const PART_VALUES = 24;
const TEXT_SAMPLES = 32;
/** Every large text is at least this long. */
const HEAD_CHARACTERS = 2048;

let valuesLeft = 0;

/** Hashes the beginning of a large value, which stays the same as the value grows. */
export function headHash(value: string | object): number {
  if (typeof value === 'string') return sampled(value, HEAD_CHARACTERS, 0);
  let hash = Array.isArray(value) ? 1 : 2;
  const parts = Array.isArray(value) ? value : Object.values(value);
  for (let index = 0; index < HEAD_PARTS && index < parts.length; index++) {
    valuesLeft = PART_VALUES;
    hash = partHash(parts[index], hash);
  }
  return hash;
}

/** V8 hashes a very long string by its length alone, so as keys all those of one length would collide. */
export function fingerprint(text: string): string {
  return `${text.length}:${sampled(text, text.length, 0)}`;
}

/** Hashes all of a short text. */
export function textHash(text: string, hash: number): number {
  for (let index = 0; index < text.length; index++) hash = mixed(hash, text.charCodeAt(index));
  return hash;
}

function partHash(value: unknown, hash: number): number {
  valuesLeft -= 1;
  if (typeof value === 'string') return sampled(value, Math.min(value.length, HEAD_CHARACTERS), hash);
  if (typeof value !== 'object' || value === null) return mixed(hash, Number(value) * 1000);
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length && valuesLeft > 0; index++) hash = partHash(value[index], hash);
  } else {
    for (const key in value) {
      if (valuesLeft <= 0) break;
      hash = partHash((value as Record<string, unknown>)[key], hash);
    }
  }
  return hash;
}

/** Samples the first `length` characters at their start, at their end and evenly in between. */
function sampled(text: string, length: number, hash: number): number {
  if (length <= 3 * TEXT_SAMPLES) return textHash(text, hash);
  const stride = Math.floor(length / TEXT_SAMPLES);
  for (let index = 0; index < TEXT_SAMPLES; index++) {
    hash = mixed(hash, text.charCodeAt(index));
    hash = mixed(hash, text.charCodeAt(index * stride));
    hash = mixed(hash, text.charCodeAt(length - 1 - index));
  }
  return hash;
}

/** This is one step of FNV-1a. */
function mixed(hash: number, number: number): number {
  return Math.imul(hash ^ number, 0x01000193);
}
