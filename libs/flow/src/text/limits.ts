import { MIB } from '#libs/json';

/** A YAML text, or a flow in either notation, may have this many characters. */
export const YAML_MAX = 8 * MIB;

/**
 * A YAML text may have this many words, marks and runs of spaces. Each takes a few hundred bytes while it is parsed.
 */
export const YAML_TOKENS_MAX = 1_000_000;

/** JSON data may have more characters than YAML, because it is parsed many times faster. */
export const JSON_MAX = 64 * MIB;

/** Aliases may add this much weight to a YAML document. See `weightOf`. */
export const ALIASED_WEIGHT_MAX = 8 * MIB;
