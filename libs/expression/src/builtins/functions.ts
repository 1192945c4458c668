import { isJsonObject, setKey, type Json, type JsonObject } from '#libs/json';
import { Fault } from '../error.js';
import { itemsOf, iterate } from '../runtime/access.js';
import { OBJECT_BYTES, reserve, reserveItems, spend } from '../runtime/evaluation.js';
import { floorOf, fromBigInt } from '../runtime/integers.js';
import type { Value } from '../runtime/value.js';
import { asBigInt, asKey, keysOf, toJson } from '../runtime/conversions.js';
import { type Builtin, type Keywords, onJson, table } from './builtin.js';

function range(_: Json, first: Json, second?: Json, third: Json = 1): Json {
  const [start, stop] = second === undefined ? [0n, asBigInt(first)] : [asBigInt(first), asBigInt(second)];
  const step = asBigInt(third);
  if (step === 0n) throw new Fault('the step cannot be 0');
  const count = Math.max(0, -Number(floorOf(start - stop, step)));
  reserveItems(count);
  spend(count);
  const numbers: Json[] = [];
  const [from, stride] = [Number(start), Number(step)];
  const fitsDoubles = [start, stop, stop - start, step].every((each) => Number.isSafeInteger(Number(each)));
  for (let index = 0; index < count; index++) {
    numbers.push(fitsDoubles ? from + index * stride + 0 : fromBigInt(start + BigInt(index) * step));
  }
  return numbers;
}

function dict(_: Value, args: Value[], keywords: Keywords): Json {
  if (args.length > 1) throw new Fault('too many arguments; it takes a mapping or a list of pairs');
  const mapping: JsonObject = {};
  const put = (key: string, value: Json): void => {
    reserve(OBJECT_BYTES);
    setKey(mapping, key, value);
  };
  const source = args.length === 0 ? [] : toJson(args[0] as Value);
  if (isJsonObject(source)) for (const key of keysOf(source)) put(key, source[key]!);
  else {
    for (const pair of iterate(source).map(itemsOf)) {
      if (pair.length !== 2) throw new Fault('each item must be a pair of a key and a value');
      put(asKey(pair[0]!), pair[1]!);
    }
  }
  for (const [key, value] of keywords) put(key, toJson(value));
  return mapping;
}

/** Functions have no subject, so they are given null as one. */
export const FUNCTIONS: ReadonlyMap<string, Builtin> = table({ range: onJson('start stop? step?', range), dict });
