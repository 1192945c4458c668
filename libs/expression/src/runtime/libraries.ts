/* eslint-disable @typescript-eslint/no-require-imports -- Few flows need these, and each is slow to load. */
import type * as Legacy from '@noble/hashes/legacy';
import type * as Sha2 from '@noble/hashes/sha2';
import type * as Sha3 from '@noble/hashes/sha3';
import type * as Base from '@scure/base';
import type * as Luxon from 'luxon';
import type * as Re2 from 're2js';

function once<T>(load: () => T): () => T {
  let library: T | undefined;
  return () => (library ??= load());
}

export const luxon = once(() => require('luxon') as typeof Luxon);
export const re2 = once(() => require('re2js') as typeof Re2);
export const bases = once(() => require('@scure/base') as typeof Base);
export const hashes = once(() => ({
  ...(require('@noble/hashes/legacy') as typeof Legacy),
  ...(require('@noble/hashes/sha2') as typeof Sha2),
  ...(require('@noble/hashes/sha3') as typeof Sha3),
}));
