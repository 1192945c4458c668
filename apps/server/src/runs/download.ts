import { filenameOf, isDownloadable, type Download } from '#libs/client';
import type { Json } from '#libs/json';

/** This matches `type/subtype`, and parameters that a header can carry. */
const MEDIA_TYPE = /^(?=.{3,255}$)[\w.+-]+\/[\w.+-]+( *; *[\w-]+=([\w.+-]+|"[\w .,:=+/-]*"))*$/;

/** Gives the bytes of a binary value, or undefined for any other value. `name` stands in for a missing filename. */
export function downloadOf(value: Json, name: string | undefined): Download | undefined {
  if (!isDownloadable(value)) return undefined;
  return {
    data: Buffer.from(value.base64, 'base64'),
    content_type: MEDIA_TYPE.test(value.content_type) ? value.content_type : 'application/octet-stream',
    filename: filenameOf(value, name),
  };
}
