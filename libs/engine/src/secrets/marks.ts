import { isContainer, setKey, type Json, type JsonObject } from '#libs/json';

/** What stands for a secret in a result. */
export const MASK = '***';

/** U+FDD0 and U+FDD1 are noncharacters, which Unicode keeps for a program's own use. */
const OPEN = '\ufdd0';
const MARK = /\ufdd0([^\ufdd0\ufdd1]*)\ufdd1/;
const MARKS = new RegExp(MARK, 'g');

/**
 * Says that masking changed this text, and for which secret. The mark is part of the text, so it goes wherever the value
 * does: into variables, snapshots and other runs. It is taken off wherever a value is shown.
 */
export function marked(text: string, secret: string): string {
  return `${OPEN}${secret}\ufdd1${text}`;
}

/** Gives the secret that the first mark in a value names, in a key or at any depth. */
export function secretMarkedIn(value: Json | undefined): string | undefined {
  if (typeof value === 'string') return value.includes(OPEN) ? MARK.exec(value)?.[1] : undefined;
  if (!isContainer(value)) return undefined;
  let secret: string | undefined;
  if (Array.isArray(value)) for (const item of value) secret ??= secretMarkedIn(item);
  else for (const key in value) secret ??= secretMarkedIn(key) ?? secretMarkedIn(value[key]);
  return secret;
}

/** Gives a value, or a record that holds values, as it is shown. A value with no mark is not copied. */
export function withoutMarks<Value>(value: Value): Value {
  return secretMarkedIn(value as Json) === undefined ? value : (unmarkedCopy(value as Json) as Value);
}

function unmarkedCopy(value: Json): Json {
  if (typeof value === 'string') return value.replace(MARKS, '');
  if (!isContainer(value)) return value;
  if (Array.isArray(value)) return value.map(unmarkedCopy);
  const copy: JsonObject = {};
  for (const [key, item] of Object.entries(value)) setKey(copy, key.replace(MARKS, ''), unmarkedCopy(item));
  return copy;
}

/** Why masked text cannot be used. */
export function maskedTextMessage(secret: string): string {
  return (
    `This uses text in which the secret ${secret} was masked as ${MASK}, so it is not the real value. Call secret() ` +
    `where the secret is needed, or keep the value in a variable if it is no secret.`
  );
}
