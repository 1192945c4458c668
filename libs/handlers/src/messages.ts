import { marked, secretMarkedIn, withoutMarks } from '#libs/engine';
import { clip } from '#libs/expression';

const MESSAGE_MAX = 8000;
const CAUSES_MAX = 5;

/** Describes any thrown value, with its causes. It never throws. */
export function describeThrown(thrown: unknown): string {
  let message = '';
  try {
    for (let depth = 0; depth < CAUSES_MAX; depth++) {
      const text = describe(thrown);
      if (!message.includes(text)) message += message ? `: ${text}` : text;
      thrown = (thrown as Error | undefined)?.cause;
      if (thrown === undefined) break;
    }
  } catch {
    // A getter threw or the value has no text, so the message so far is used.
  }
  return message || 'The handler threw something that has no message.';
}

function describe(thrown: unknown): string {
  if (typeof thrown !== 'object' || thrown === null) return String(thrown);
  const { message, errors, name, stack } = thrown as Partial<AggregateError>;
  if (typeof message === 'string' && message !== '') return message;
  // A connection that failed on every address of a host has a message only in its parts.
  if (Array.isArray(errors) && errors.length > 0) return describe(errors[0]);
  return stack === undefined ? JSON.stringify(thrown) : String(name);
}

/** Mask a message before shortening it, because half a secret can no longer be recognised. */
export function shorten(message: string, lengthMax = MESSAGE_MAX): string {
  const secret = secretMarkedIn(message);
  const text = clip(withoutMarks(message), lengthMax);
  return secret === undefined ? text : marked(text, secret);
}
