import { MIB } from '#libs/json';

/** Characters of YAML, and of a flow in either notation. */
export const YAML_MAX = 8 * MIB;

/** Tokens of YAML: words, marks and runs of spaces. Each takes a few hundred bytes while the text is read. */
export const YAML_TOKENS_MAX = 1_000_000;

/** Characters of JSON data, which is read many times faster. */
export const JSON_MAX = 64 * MIB;

/** The weight that aliases may add to a YAML document. */
export const ALIASED_WEIGHT_MAX = 8 * MIB;
