import { buffer } from 'node:stream/consumers';
import { Busboy } from '@fastify/busboy';
import { toBinary } from '#libs/handlers';
import { getKey, setKey, type Json, type JsonObject } from '#libs/json';
import { Refusal } from '#libs/runtime';

const PARTS_MAX = 10_000;

/** Reads a multipart form. A file becomes `{base64, content_type, filename}`, and a repeated name a list. */
export async function readMultipart(bytes: Buffer, type: string): Promise<JsonObject> {
  const form: JsonObject = {};
  try {
    for (const [name, value] of await partsOf(bytes, type)) {
      const earlier = getKey(form, name);
      if (Array.isArray(earlier)) earlier.push(value);
      else setKey(form, name, earlier === undefined ? value : [earlier, value]);
    }
  } catch (error) {
    throw Refusal.of('bad_body', `The body cannot be read as a multipart form: ${(error as Error).message}.`);
  }
  return form;
}

function partsOf(bytes: Buffer, type: string): Promise<[name: string, value: Json][]> {
  return new Promise((resolve, reject) => {
    const parts: [string, Json][] = [];
    const reads: Promise<void>[] = [];
    // The limit on the body bounds a field too.
    new Busboy({ headers: { 'content-type': type }, limits: { fieldSize: Infinity, parts: PARTS_MAX } })
      .on('field', (name, value) => parts.push([name ?? '', value]))
      .on('file', (name, stream, filename, _, contentType) => {
        const part: [string, Json] = [name ?? '', null];
        parts.push(part);
        const keep = (data: Buffer): void => {
          part[1] = { ...toBinary(data, contentType), filename: filename ?? null };
        };
        reads.push(buffer(stream).then(keep, reject));
      })
      .on('partsLimit', () => reject(new Error(`it has more than ${PARTS_MAX} parts`)))
      .on('error', reject)
      .on('finish', () => resolve(Promise.all(reads).then(() => parts)))
      .end(bytes);
  });
}
