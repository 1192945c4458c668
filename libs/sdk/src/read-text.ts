import { readFileSync } from 'node:fs';
import { Refusal } from '#libs/runtime';

const utf8 = new TextDecoder('utf-8', { fatal: true });

const CAUSES: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder',
  EACCES: 'permission is denied',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'it is not UTF-8 text. Save it as UTF-8',
};

/** A file's text, by its path or descriptor. `ifAbsent` is the code to refuse with when there is no such file. */
export function readText(file: string | number, ifAbsent = 'usage'): string {
  try {
    return utf8.decode(readFileSync(file));
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    const name = typeof file === 'number' ? 'standard input' : file;
    throw Refusal.of(
      code.startsWith('ERR_ENCODING') ? 'syntax' : code === 'ENOENT' ? ifAbsent : 'usage',
      `Cannot read ${name}: ${CAUSES[code] ?? message}.`,
    );
  }
}
