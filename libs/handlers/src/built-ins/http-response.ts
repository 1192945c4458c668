import { promisify } from 'node:util';
import { brotliDecompress, gunzip, inflate, inflateRaw } from 'node:zlib';
import type { Dispatcher } from 'undici';
import { toText } from '#libs/expression';
import { parseJson, type Json } from '#libs/json';
import { isBinary, toBinary } from '../binary.js';
import { shorten } from '../messages.js';
import type { Secrets } from '../secrets.js';
import { mask } from '../sensitive-keys.js';

const BODY_BYTES_MAX = 5 * 1024 * 1024;
/** Compression makes incompressible data slightly larger. */
const COMPRESSED_BYTES_MAX = BODY_BYTES_MAX + 64 * 1024;
const TOO_LARGE = 'the response is over the size limit of 5 MiB';
const CODINGS_MAX = 3;
const EXCERPT_MAX = 300;
/** `fetch` is not used for these, because it gives a compressed body that was cut short as if it were whole. */
const DECOMPRESSORS = new Map([
  ['gzip', gunzip],
  ['x-gzip', gunzip],
  ['deflate', inflate],
  ['br', brotliDecompress],
]);
const JSON_TYPE = /^[^;]*[/+]json\s*(;|$)/i;
const TEXT_TYPE = /^text\/|^[^;]*[/+-](xml|yaml|javascript|ndjson|urlencoded)\s*(;|$)|;\s*charset=/i;

export type HttpResponse = { status: number; headers: Record<string, string | string[]>; body: Json };

export async function readResponse({ statusCode, headers: raw, body }: Dispatcher.ResponseData): Promise<HttpResponse> {
  const headers = Object.fromEntries(
    Object.entries(raw).map(([name, value = '']) => {
      const values = [value].flat();
      // Cookies hold commas of their own, so they cannot be joined.
      return [name, name === 'set-cookie' ? values : values.join(', ')];
    }),
  );
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body as AsyncIterable<Buffer>) {
    if ((size += chunk.length) > COMPRESSED_BYTES_MAX) throw new Error(TOO_LARGE);
    chunks.push(chunk);
  }
  if (size === 0) return { status: statusCode, headers, body: null };

  const bytes = await decompress(Buffer.concat(chunks), String(headers['content-encoding'] ?? ''));
  if (bytes.length > BODY_BYTES_MAX) throw new Error(TOO_LARGE);
  return { status: statusCode, headers, body: decode(bytes, headers['content-type'] as string | undefined) };
}

async function decompress(bytes: Buffer, contentEncoding: string): Promise<Buffer> {
  const codings = contentEncoding.toLowerCase().split(',').reverse();
  if (codings.length > CODINGS_MAX) throw new Error(`the response is compressed more than ${CODINGS_MAX} times over`);
  for (const coding of codings) {
    let decompressor = DECOMPRESSORS.get(coding.trim());
    if (!decompressor) continue;
    // Some servers leave out zlib's header, which begins with the method 8.
    if (decompressor === inflate && (bytes[0]! & 0x0f) !== 8) decompressor = inflateRaw;
    try {
      bytes = await promisify<Buffer, object, Buffer>(decompressor)(bytes, { maxOutputLength: BODY_BYTES_MAX });
    } catch (cause) {
      const tooLarge = (cause as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE';
      throw new Error(tooLarge ? TOO_LARGE : `the response is not valid ${coding.trim()}`, { cause });
    }
  }
  return bytes;
}

/** Loses nothing: a body that is invalid JSON stays text, and a body that is invalid text stays bytes. */
function decode(bytes: Buffer, contentType: string | undefined): Json {
  const isJson = JSON_TYPE.test(contentType ?? '');
  let value: Json = null;
  if (!contentType || isJson || TEXT_TYPE.test(contentType)) {
    try {
      const charset = /;\s*charset="?([^\s";]+)/i.exec(contentType ?? '')?.[1];
      const decoder = new TextDecoder(charset, { fatal: true });
      // The decoder runs as a stream, because in a single call Node 20 reads windows-1252 as Latin-1.
      value = decoder.decode(bytes, { stream: true }) + decoder.decode();
      return isJson ? parseJson(value) : value;
    } catch {
      // `value` is now the text if only the JSON was invalid, and otherwise null.
    }
  }
  return value ?? toBinary(bytes, contentType);
}

/** Gives the start of a body on one line, without the secrets and sensitive values that the API hides in a result. */
export function excerptOf({ body }: HttpResponse, secrets: Secrets): string {
  if (isBinary(body)) return '';
  const text = toText(secrets.mask(mask(body)));
  return shorten(text.replace(/[\s\p{Cc}]+/gu, ' ').trim(), EXCERPT_MAX);
}

/** `Retry-After` is a number of seconds or a date. */
export function retryAfterSeconds({ headers }: HttpResponse): number | undefined {
  const value = String(headers['retry-after'] ?? '').trim();
  if (/^\d+(\.\d+)?$/.test(value)) return Number(value);
  // Date.parse finds a date in nearly anything, and takes one without a zone for local time.
  if (!/\d\d:\d\d:\d\d/.test(value)) return undefined;
  return (Date.parse(/:\d\d \d{4}$/.test(value) ? `${value} GMT` : value) - Date.now()) / 1000;
}
