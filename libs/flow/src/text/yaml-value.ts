import { isAlias, isMap, isScalar, isSeq, type Alias, type ParsedNode, type Scalar } from 'yaml';
import {
  BigInteger,
  DEPTH_MAX,
  isDigits,
  isJsonObject,
  MIB,
  quote,
  setKey,
  TOO_MANY_DIGITS,
  VALUE_WEIGHT,
  type Json,
  type JsonObject,
} from '#libs/json';
import { ALIASED_WEIGHT_MAX } from './limits.js';
import { QUOTE_TEMPLATE, TOO_DEEP, type Fault, type YamlNode, type YamlPair } from './yaml-tree.js';

const JSON_WORD = /^(?:true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?)$/;

interface Anchored {
  value: Json;
  weight: number;
  height: number;
}

/** Converts a syntax tree to JSON. An alias shares its anchor's value, and is weighed without being expanded. */
export function yamlValue(root: YamlNode, isJson: boolean): { value: Json; faults: Fault[] } {
  const faults: Fault[] = [];
  const anchors = new Map<string, Anchored>();
  let weight = 0;
  let aliasedWeight = 0;
  let deepest = 0;

  function refuse(node: ParsedNode, message: string): null {
    faults.push({ offset: node.range[0], message });
    return null;
  }

  function convert(node: YamlNode, depth: number): Json {
    if (node === null) return null;
    if (isAlias(node)) return resolve(node, depth);
    if (depth > DEPTH_MAX) return refuse(node, TOO_DEEP);
    const [weightBefore, deepestBefore] = [weight, deepest];
    weight += VALUE_WEIGHT;
    deepest = depth;
    if (node.anchor !== undefined) anchors.delete(node.anchor);
    let value: Json;
    if (isMap(node)) value = mapping(node.items, depth + 1);
    else if (isSeq(node)) value = node.items.map((item) => convert(item, depth + 1));
    else value = scalar(node);
    if (node.anchor !== undefined) {
      anchors.set(node.anchor, { value, weight: weight - weightBefore, height: deepest - depth });
    }
    deepest = Math.max(deepest, deepestBefore);
    return value;
  }

  function resolve(alias: Alias.Parsed, depth: number): Json {
    const anchored = anchors.get(alias.source);
    if (anchored === undefined) {
      const advice = 'Put its anchor first, or put a value that starts with "*" in quotes.';
      return refuse(
        alias,
        `The alias ${quote(alias.source)} has no anchor above it, or is inside its own anchor. ${advice}`,
      );
    }
    if (aliasedWeight > ALIASED_WEIGHT_MAX) return null;
    weight += anchored.weight;
    aliasedWeight += anchored.weight;
    if (aliasedWeight > ALIASED_WEIGHT_MAX) {
      return refuse(
        alias,
        `Aliases add over ${ALIASED_WEIGHT_MAX / MIB} MiB to this file. Use fewer aliases, or smaller anchors.`,
      );
    }
    if (depth + anchored.height > DEPTH_MAX) return refuse(alias, TOO_DEEP);
    deepest = Math.max(deepest, depth + anchored.height);
    return anchored.value;
  }

  function scalar(node: Scalar.Parsed): Json {
    weight += node.source.length;
    if (isJson && node.type === 'PLAIN' && !JSON_WORD.test(node.source)) return refuseBare(node);
    const value = node.value as Json;
    if (typeof value !== 'number') return value;
    if (!Number.isSafeInteger(value) && /^(?:[-+]?\d+|-?[1-9]\d*\.0+|0x[\da-f]+|0o\d+)$/i.test(node.source))
      return bigInteger(node);
    if (Number.isFinite(value)) return value + 0;
    return refuse(
      node,
      `${quote(node.source)} is not a finite number. Write a finite one, or put it in quotes to make it text.`,
    );
  }

  function bigInteger(node: Scalar.Parsed): Json {
    // A number with a prefix, a plus or leading zeros stays text. It is likely a hash, an address or an account number.
    const digits = node.source.replace(/\.0+$/, '');
    if (!isDigits(digits)) return node.source;
    return BigInteger.parse(digits) ?? refuse(node, `This is too long: ${TOO_MANY_DIGITS}. Put it in quotes for text.`);
  }

  function refuseBare(node: Scalar.Parsed): null {
    const problem = node.source === '' ? 'A value is missing here' : `${quote(node.source)} is not JSON`;
    return refuse(node, `${problem}. Write text in double quotes, a finite number, true, false or null.`);
  }

  function mapping(pairs: YamlPair[], depth: number): JsonObject {
    const object: JsonObject = {};
    const written = new Set<string>();
    for (const { key, value: node } of pairs) {
      if (key !== null && !isScalar(key)) {
        refuse(key, isMap(key) && key.flow ? QUOTE_TEMPLATE : 'A key must be plain text. Put it in quotes.');
        continue;
      }
      const name = key?.source ?? '';
      if (isJson && key?.type === 'PLAIN' && !/^\w+$/.test(name)) refuseBare(key);
      else if (isJson && key !== null && node === null) refuse(key, `The key ${quote(name)} has no value. Add one.`);
      if (key !== null && written.has(name)) refuse(key, `The key ${quote(name)} is written twice. Keep one.`);
      written.add(name);
      weight += name.length;
      const value = convert(node, depth);
      const merged = name === '<<' && key?.type === 'PLAIN' ? [value].flat() : undefined;
      if (merged?.every(isJsonObject)) for (const defaults of merged) fill(object, defaults);
      else setKey(object, name, value);
    }
    return object;
  }

  return { value: convert(root, 0), faults };
}

function fill(object: JsonObject, defaults: JsonObject): void {
  for (const [key, value] of Object.entries(defaults)) if (!Object.hasOwn(object, key)) setKey(object, key, value);
}
