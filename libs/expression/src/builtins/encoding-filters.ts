import { isContainer, parseJson, weightOf, WEIGHT_MAX, type Json } from '#libs/json';
import { Fault } from '../error.js';
import { asString, because, isTruthy, mismatch, show, showUnknown } from '../runtime/conversions.js';
import { reserve, spend } from '../runtime/evaluation.js';
import { bases, hashes } from '../runtime/libraries.js';
import { reserveText, toText } from '../runtime/text.js';
import { type Builtin, onJson } from './builtin.js';

const HASHES = ['md5', 'sha1', 'sha224', 'sha256', 'sha384', 'sha512', 'sha3_256', 'sha3_384', 'sha3_512'] as const;

/** A list or a mapping has no one spelling that another system would agree on, so it needs `tojson` first. */
function bytesOf(value: Json): Uint8Array {
  if (value === null || isContainer(value)) {
    const { message } = mismatch('text', value);
    throw new Fault(value === null ? message : `${message}; apply tojson first`);
  }
  const text = toText(value);
  spend(text.length / 8);
  return new TextEncoder().encode(text);
}

function checkEncoding(encoding: Json): void {
  if (!/^utf[-_]?8$/i.test(asString(encoding))) throw new Fault(`the only encoding is 'utf-8', not ${show(encoding)}`);
}

function b64encode(value: Json, encoding: Json = 'utf-8', isUrlSafe: Json = false): Json {
  checkEncoding(encoding);
  const bytes = bytesOf(value);
  spend(bytes.length);
  reserveText((bytes.length * 4) / 3);
  return bases()[isTruthy(isUrlSafe) ? 'base64url' : 'base64'].encode(bytes);
}

/** Mail and PEM files break base64 into lines, and tokens leave out its padding. */
function b64decode(value: Json, encoding: Json = 'utf-8', isUrlSafe: Json = false): Json {
  checkEncoding(encoding);
  const text = asString(value);
  spend(text.length);
  reserveText(text.length);
  let bytes: Uint8Array;
  try {
    const digits = text.replace(/\s+/g, '').replace(/={1,2}$/, '');
    bytes = bases()[isTruthy(isUrlSafe) ? 'base64urlnopad' : 'base64nopad'].decode(digits);
  } catch {
    const hint = !isTruthy(isUrlSafe) && /[-_]/.test(text) ? '; for the alphabet with - and _, add urlsafe=true' : '';
    throw new Fault(`${show(text)} is not base64${hint}`);
  }
  try {
    return new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    throw new Fault('the decoded bytes are not text in UTF-8');
  }
}

function hash(value: Json, type: Json = 'sha1'): Json {
  const name = HASHES.find((known) => known === asString(type).toLowerCase());
  if (!name) throw new Fault(`unknown hash ${showUnknown(asString(type), HASHES)}`);
  const bytes = bytesOf(value);
  spend(32 + bytes.length / 4);
  return bases().hex.encode(hashes()[name](bytes));
}

function fromJson(value: Json): Json {
  const text = asString(value);
  spend(text.length / 4);
  let parsed: Json;
  try {
    parsed = parseJson(text.replace(/^\ufeff/, ''));
  } catch (error) {
    throw new Fault(`${show(text)} is not JSON${because(error)}`);
  }
  reserve(weightOf(parsed, WEIGHT_MAX));
  return parsed;
}

export const ENCODING_FILTERS: Record<string, Builtin> = {
  b64decode: onJson('encoding? urlsafe?', b64decode),
  b64encode: onJson('encoding? urlsafe?', b64encode),
  from_json: onJson('', fromJson),
  hash: onJson('hashtype?', hash),
};
