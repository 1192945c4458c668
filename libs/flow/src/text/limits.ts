export const MIB = 1024 * 1024;

/** Characters of YAML, and of a flow in either notation. */
export const YAML_MAX = 8 * MIB;

/** Tokens of YAML: words, marks and runs of spaces. Each takes a few hundred bytes while the text is read. */
export const YAML_TOKENS_MAX = 1_000_000;

/** Characters of JSON data, which is read many times faster. */
export const JSON_MAX = 64 * MIB;

/** What a value weighs on top of its text. Weights roughly follow the bytes held. */
export const VALUE_WEIGHT = 8;

/** The weight of an object given in place of text. One that shares its parts can be far bigger than it looks. */
export const WEIGHT_MAX = 64 * MIB;

/** The weight that aliases may add to a YAML document. */
export const ALIASED_WEIGHT_MAX = 8 * MIB;
