import { isJsonObject } from '#libs/json';
import type { Download } from './operations.js';

/** @internal A binary value of a run, in the form that JSON replies give it. */
export interface Downloadable {
  base64: string;
  content_type: string;
  filename?: string | null;
}

const KEYS = ['base64', 'content_type', 'filename'];
const BASE64 = /^[\w+/\s-]*={0,2}$/;
const FILENAME_MAX = 200;

/** @internal */
export function isDownloadable(value: unknown): value is Downloadable {
  return (
    isJsonObject(value) &&
    typeof value.base64 === 'string' &&
    typeof value.content_type === 'string' &&
    typeof (value.filename ?? '') === 'string' &&
    Object.keys(value).every((key) => KEYS.includes(key)) &&
    BASE64.test(value.base64.trimEnd())
  );
}

/**
 * @internal Names the file of a value that stands under `key`. The name is a user's text, so it loses whatever would
 * lead to another folder, hide the file, or disguise its ending.
 */
export function filenameOf({ filename, content_type }: Downloadable, key = ''): string {
  const ending = /^\w+\/([a-z\d]{2,4})(?:;|$)/.exec(content_type)?.[1];
  const name = filename || `${key || 'download'}${ending ? `.${ending}` : ''}`;
  const plain = name.slice(-FILENAME_MAX).replace(/[\p{Cc}\p{Cs}\p{Bidi_Control}/\\:]/gu, '_');
  return plain.replace(/^[.\s]+/, '') || 'download';
}

/** @internal */
export async function downloadOf(response: Response): Promise<Download> {
  const name = /filename\*=UTF-8''([^;]*)$/.exec(response.headers.get('content-disposition') ?? '')?.[1];
  return {
    data: new Uint8Array(await response.arrayBuffer()),
    content_type: response.headers.get('content-type') ?? '',
    filename: decodeURIComponent(name ?? ''),
  };
}
