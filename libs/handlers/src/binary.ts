import { isJsonObject, type Json } from '#libs/json';

/** Bytes have this form in JSON. */
export type Binary = { base64: string; content_type: string; filename?: string | null };

export function toBinary(bytes: Uint8Array, contentType = 'application/octet-stream'): Binary {
  const base64 = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength).toString('base64');
  return { base64, content_type: contentType };
}

export function isBinary(value: Json): value is Binary {
  return (
    isJsonObject(value) &&
    typeof value.base64 === 'string' &&
    typeof value.content_type === 'string' &&
    typeof (value.filename ?? '') === 'string' &&
    Object.keys(value).length === ('filename' in value ? 3 : 2)
  );
}
