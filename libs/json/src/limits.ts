export const MIB = 1024 * 1024;

/** Lists and mappings may nest this deep. Code that walks a value recurses, so the limit protects the stack. */
export const DEPTH_MAX = 256;

/** A whole number may have this many digits, as in Python. Converting digits to a number takes quadratic time. */
export const DIGITS_MAX = 4300;
export const TOO_MANY_DIGITS = 'a whole number may have at most 4,300 digits';

/** One JSON text may hold this many values. */
export const VALUES_MAX = 8_000_000;

/**
 * One JSON text may hold this many lists and mappings. An empty one takes 3 characters, but about 60 bytes in memory.
 */
export const CONTAINERS_MAX = 2_000_000;

/** A value that is copied from a caller may weigh this much. See `weightOf`. */
export const WEIGHT_MAX = 64 * MIB;

/** A handler's result may be this many bytes of JSON. */
export const RESULT_BYTES_MAX = 8 * MIB;
