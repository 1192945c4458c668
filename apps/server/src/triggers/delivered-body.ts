import { isUtf8 } from 'node:buffer';
import { parse } from 'node:querystring';
import type { FastifyRequest } from 'fastify';
import { parseJson, type Json } from '#libs/json';
import { bytesOf, jsonOf, textOf } from '../http/request.js';

/** JSON and forms become data, other text stays text, and the rest is kept as bytes. */
export function deliveredBody(request: FastifyRequest): Json {
  const bytes = bytesOf(request);
  const type = request.headers['content-type'] ?? 'application/octet-stream';
  if (bytes.length === 0) return null;
  if (/^[^;]*[/+]json\s*(;|$)/i.test(type)) return jsonOf(request);
  if (!isUtf8(bytes)) return { base64: bytes.toString('base64'), content_type: type };
  const text = textOf(request);
  try {
    // curl and fetch send JSON under other types unless they are told.
    if (/^\s*[[{]/.test(text)) return parseJson(text);
  } catch {
    return text;
  }
  if (!/^application\/x-www-form-urlencoded/i.test(type)) return text;
  return { ...parse(text, '&', '=', { maxKeys: 0 }) } as Json;
}
