const TOKENS_MAX = 200;
const CHOICES_MAX = 256;

/** One spelling for each licence: `GPL-2.0-only`, `gpl-2.0+` and `GPL-2.0-or-later` are all `GPL-2.0`. */
export function normalise(licence) {
  return licence
    .toUpperCase()
    .split(/\s+/)
    .filter(Boolean)
    .map((word) => word.replace(/(-ONLY|-OR-LATER|\+)$/, ''))
    .join(' ');
}

/**
 * The ways to comply with an SPDX expression, each a list of licences: `A AND (B OR C)` gives `[[A, B], [A, C]]`.
 * Any other text, such as `SEE LICENSE IN EULA.txt`, is taken as the name of one licence.
 */
export function choicesOf(expression) {
  const tokens = expression.toUpperCase().match(/[()]|[^\s()]+/g) ?? [];
  const take = (token) => tokens[0] === token && tokens.shift();
  const demand = (holds) => {
    if (!holds) throw new SyntaxError(expression);
  };

  function name() {
    demand(tokens.length > 0 && !['(', ')', 'AND', 'OR', 'WITH'].includes(tokens[0]));
    return normalise(tokens.shift());
  }
  function one() {
    if (take('(')) {
      const inner = anyOf();
      demand(take(')'));
      return inner;
    }
    const licence = name();
    return [[take('WITH') ? `${licence} WITH ${name()}` : licence]];
  }
  function allOf() {
    let choices = one();
    while (take('AND')) {
      const next = one();
      demand(choices.length * next.length <= CHOICES_MAX);
      choices = choices.flatMap((left) => next.map((right) => [...left, ...right]));
    }
    return choices;
  }
  function anyOf() {
    const choices = allOf();
    while (take('OR')) choices.push(...allOf());
    return choices;
  }

  try {
    demand(tokens.length <= TOKENS_MAX);
    const choices = anyOf();
    demand(tokens.length === 0);
    return choices;
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    return [[normalise(expression)]];
  }
}
