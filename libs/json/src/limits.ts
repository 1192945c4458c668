export const MIB = 1024 * 1024;

/** How many lists and mappings may enclose one another. Code that walks a value recurses, so this protects the stack. */
export const DEPTH_MAX = 256;

/** The most digits in a whole number, as in Python. Converting between digits and numbers takes quadratic time. */
export const DIGITS_MAX = 4300;
export const TOO_MANY_DIGITS = 'a whole number may have at most 4,300 digits';

/** The most values in one JSON text. */
export const VALUES_MAX = 8_000_000;

/** The most lists and mappings in one JSON text. An empty one takes 3 characters to write and about 60 bytes to hold. */
export const CONTAINERS_MAX = 2_000_000;

/** The greatest weight of a value that is copied from a caller. See `weightOf`. */
export const WEIGHT_MAX = 64 * MIB;

/** The most bytes of JSON in a handler's result. */
export const RESULT_BYTES_MAX = 8 * MIB;
