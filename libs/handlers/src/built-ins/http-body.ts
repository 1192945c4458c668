import { FormData, Response } from 'undici';
import { toText } from '#libs/expression';
import { isJsonObject, stringifyJson, type Json, type JsonObject } from '#libs/json';
import { isBinary, type Binary } from '../binary.js';

const BASE64 = /^[\w+/\s-]*={0,2}$/;

export interface HttpBody {
  bytes: Buffer;
  contentType: string;
  /** The step gave this value, which the bytes encode. */
  value: Json;
}

/** @param given The step's own `Content-Type`, which chooses how a mapping is encoded. */
export async function encodeBody(value: Json, given: string | undefined): Promise<HttpBody | undefined> {
  if (value === null) return undefined;
  const of = (bytes: string | Buffer, contentType: string): HttpBody => ({
    bytes: typeof bytes === 'string' ? Buffer.from(bytes) : bytes,
    contentType: given ?? contentType,
    value,
  });
  const type = given?.split(';')[0]!.trim().toLowerCase() ?? '';
  const isMultipart = type === 'multipart/form-data';
  if (isMultipart && !/;\s*boundary=/i.test(given!) && (!isJsonObject(value) || isBinary(value)))
    throw new Error('A multipart "body" must be a mapping of field names to values and files.');

  if (typeof value === 'string') return of(value, 'text/plain; charset=utf-8');
  // Many JSON APIs take an attachment with the same three keys as a named file.
  if (isBinary(value) && !('filename' in value && /[/+]json$/.test(type)))
    return of(bytesOf(value, 'body'), value.content_type);
  if (isJsonObject(value) && isMultipart) return { ...(await multipart(value)), value };
  if (isJsonObject(value) && type === 'application/x-www-form-urlencoded') return of(urlEncoded(fieldsOf(value)), type);
  return of(stringifyJson(value), 'application/json');
}

export function urlEncoded(fields: [name: string, value: Json][]): string {
  const query = new URLSearchParams();
  for (const [name, value] of fields) if (value !== null) query.append(name, toText(value));
  // Every server reads %20 as a space, and only some read a plus as one.
  return query.toString().replaceAll('+', '%20');
}

async function multipart(mapping: JsonObject): Promise<Omit<HttpBody, 'value'>> {
  const form = new FormData();
  for (const [name, value] of fieldsOf(mapping, isField)) {
    if (!isBinary(value)) form.append(name, toText(value));
    else
      form.append(
        name,
        new File([bytesOf(value, `body.${name}`)], value.filename ?? name, { type: value.content_type }),
      );
  }
  const encoded = new Response(form);
  return { bytes: Buffer.from(await encoded.arrayBuffer()), contentType: encoded.headers.get('content-type')! };
}

function isScalar(value: Json): boolean {
  return !Array.isArray(value) && !isJsonObject(value);
}

function isField(value: Json): boolean {
  return isScalar(value) || isBinary(value);
}

/** Flattens a form. A list of plain values at the top repeats its name, and all else that nests gets bracketed keys. */
function fieldsOf(form: JsonObject, isLeaf = isScalar): [name: string, value: Json][] {
  const flatten = (name: string, value: Json): [string, Json][] => {
    if (isLeaf(value)) return value === null ? [] : [[name, value]];
    return Object.entries(value as JsonObject).flatMap(([key, item]) => flatten(`${name}[${key}]`, item));
  };
  return Object.entries(form).flatMap(([name, value]) =>
    (Array.isArray(value) && value.every(isLeaf) ? value : [value]).flatMap((item) => flatten(name, item)),
  );
}

function bytesOf({ base64 }: Binary, path: string): Buffer<ArrayBuffer> {
  if (!BASE64.test(base64.trimEnd())) throw new Error(`"${path}.base64" is not valid base64.`);
  return Buffer.from(base64, 'base64');
}
