import { linkedHashes } from './values/links.js';

/** A large value as a store keeps it: encoded text, or bytes. */
export type StoredValue = string | Uint8Array;

/** The id of a value that is bytes starts with a dot, which is not a character of base64url. */
export function isBytesId(id: string): boolean {
  return id.startsWith('.');
}

/** The ids of the values that this one refers to directly. Bytes refer to none. */
export function linksOf(value: StoredValue): string[] {
  return typeof value === 'string' ? linkedHashes(value) : [];
}
