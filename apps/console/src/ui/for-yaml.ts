import { copyWith, type Json } from '#libs/json';

/** Turns big integers into `bigint`s, which the YAML library writes as numbers and not in quotes. */
export function forYaml(value: Json): unknown {
  return copyWith(value, ({ digits }) => BigInt(digits));
}
