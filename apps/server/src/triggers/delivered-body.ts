import { isUtf8 } from 'node:buffer';
import { parse } from 'node:querystring';
import type { FastifyRequest } from 'fastify';
import { toBinary } from '#libs/handlers';
import { parseJson, type Json, type JsonObject } from '#libs/json';
import { bytesOf, jsonIn, jsonOf, textOf } from '../http/request.js';
import { readMultipart } from './multipart.js';
import type { Sender } from './senders.js';

export function isForm(request: FastifyRequest): boolean {
  return /^application\/x-www-form-urlencoded/i.test(request.headers['content-type'] ?? '');
}

/** JSON and forms become data, other text stays text, and the rest is kept as bytes. */
export async function deliveredBody(request: FastifyRequest, { wrapsJsonInForms }: Sender): Promise<Json> {
  const bytes = bytesOf(request);
  const type = request.headers['content-type'] ?? 'application/octet-stream';
  if (bytes.length === 0) return null;
  if (/^[^;]*[/+]json\s*(;|$)/i.test(type)) return jsonOf(request);
  if (/^multipart\/form-data/i.test(type)) return readMultipart(bytes, type);
  if (!isUtf8(bytes)) return toBinary(bytes, type);
  const text = textOf(request);
  try {
    // curl and fetch send JSON under other types unless they are told.
    if (/^\s*[[{]/.test(text)) return parseJson(text);
  } catch {
    return text;
  }
  if (!isForm(request)) return text;
  const form = { ...parse(text, '&', '=', { maxKeys: 0 }) } as JsonObject;
  return wrapsJsonInForms && typeof form.payload === 'string' ? jsonIn(form.payload) : form;
}
