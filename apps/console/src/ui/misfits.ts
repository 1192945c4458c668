import { ApiError } from '#libs/client';

/** One reason why the server refused a form. `field` is the top-level field that it is about, if it names one. */
export interface Misfit {
  field: string | undefined;
  message: string;
}

const INPUT = /^The input ("(?:[^"\\]|\\.)*")/;
const PAYLOAD = /^payload(?:\/([^/]+?))?((?:\/.*?)?) (must .*)$/s;
const MISSING = /^must have required property '(.*)'$/s;

/** Reads the refusal of a start or an answer. @throws the error itself, if it is about anything but the values. */
export function misfitsOf(error: unknown): Misfit[] {
  if (!(error instanceof ApiError) || error.status !== 422) throw error;
  if (error.code === 'invalid_payload')
    return error.message
      .split(/(?:schema:|;) (?=payload[/ ])/)
      .slice(1)
      .map(ofPayload);
  return (error.problem.diagnostics ?? [error]).map(({ message }) => {
    const name = INPUT.exec(message)?.[1];
    return { field: name && (JSON.parse(name) as string), message };
  });
}

function ofPayload(problem: string): Misfit {
  const [, pointer, inner = '', rule] = PAYLOAD.exec(problem) ?? [];
  if (rule === undefined) return { field: undefined, message: problem };
  if (pointer === undefined) return { field: MISSING.exec(rule)?.[1], message: `The answer ${rule}.` };
  const field = pointer.replaceAll('~1', '/').replaceAll('~0', '~');
  return { field, message: `${field}${inner} ${rule}.` };
}
