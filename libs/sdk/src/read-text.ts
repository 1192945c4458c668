import { closeSync, openSync, readSync } from 'node:fs';
import { Refusal } from '#libs/runtime';

const utf8 = new TextDecoder('utf-8', { fatal: true });
const BYTES_MAX = 64 * 1024 * 1024;
const CHUNK_BYTES = 64 * 1024;

const CAUSES: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder',
  EACCES: 'permission is denied',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'it is not UTF-8 text. Save it as UTF-8',
};

/** Reads a file's text, by its path or descriptor. `ifAbsent` is the code to refuse with when there is no such file. */
export function readText(file: string | number, ifAbsent = 'usage'): string {
  try {
    return utf8.decode(readBytes(file));
  } catch (error) {
    const { code = '', message: cause } = error as NodeJS.ErrnoException;
    const name = typeof file === 'number' ? 'standard input' : file;
    const message = `Cannot read ${name}: ${CAUSES[code] ?? cause}.`;
    if (error instanceof RangeError || code.startsWith('ERR_ENCODING')) throw Refusal.of('syntax', message);
    throw Refusal.of(code === 'ENOENT' ? ifAbsent : 'usage', message);
  }
}

/** A pipe has no size to ask for beforehand, and may have no end. */
function readBytes(file: string | number): Buffer {
  const descriptor = typeof file === 'number' ? file : openSync(file, 'r');
  const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
  const chunks: Buffer[] = [];
  try {
    for (let total = 0, length; (length = readSync(descriptor, chunk)) > 0;) {
      if ((total += length) > BYTES_MAX) throw new RangeError('it is over the limit of 64 MiB');
      chunks.push(Buffer.from(chunk.subarray(0, length)));
    }
    return Buffer.concat(chunks);
  } finally {
    if (descriptor !== file) closeSync(descriptor);
  }
}
