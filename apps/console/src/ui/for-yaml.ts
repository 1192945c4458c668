import { copyWith, type Json } from '#libs/json';

/** A value for the YAML library, which writes a `bigint` as a number and would put a big integer in quotes. */
export function forYaml(value: Json): unknown {
  return copyWith(value, ({ digits }) => BigInt(digits));
}
