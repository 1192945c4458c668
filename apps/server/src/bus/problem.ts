import { STATUS_CODES } from 'node:http';
import type { Problem } from '#libs/client';
import { StoreError } from '#libs/event-store';
import { Refusal } from '#libs/runtime';

const CODES_BY_STATUS = {
  400: ['usage', 'bad_body', 'not_binary'],
  401: ['unauthorised'],
  402: ['no_credits'],
  403: ['forbidden', 'masked'],
  404: [
    'not_found',
    'unknown_run',
    'unknown_flow',
    'unknown_version',
    'unknown_step',
    'unknown_node',
    'unknown_value',
    'unknown_key',
    'unknown_secret',
    'unknown_variable',
    'unknown_organisation',
  ],
  409: ['conflict', 'skipped', 'not_waiting', 'archived', 'replay_diverged', 'read_as_previous', 'no_encryption_key'],
  410: ['pruned'],
  412: ['stale_version'],
  413: ['too_large', 'vars_too_large'],
  429: ['lagging', 'too_many'],
  503: ['stopping', 'no_broker'],
};

const STATUS_BY_CODE = new Map(
  Object.entries(CODES_BY_STATUS).flatMap(([status, codes]) => codes.map((code) => [code, Number(status)] as const)),
);

/** A flow that failed validation, whatever the code of its first error. */
export class InvalidFlow extends Refusal {
  override readonly code = 'invalid_flow';
}

/** Turns anything thrown into the problem that a caller is told. A 500 leaves out its cause, which goes to the log. */
export function problemOf(error: unknown): Problem {
  if (error instanceof Refusal) {
    const { code, message, diagnostics } = error;
    const status = STATUS_BY_CODE.get(code) ?? 422;
    return { ...problem(status, code, message), ...(status === 422 && { diagnostics }) };
  }
  if (error instanceof StoreError && error.transient)
    return problem(503, 'store_unavailable', 'The event store is not answering. Send the call again shortly.');
  return problem(500, 'internal', 'The server met an error. Its log has the cause.');
}

/** Whether an error is the server's own, and so belongs in its log. */
export function isFault(error: unknown, { status }: Problem): boolean {
  return status >= 500 && !(error instanceof Refusal);
}

export function problem(status: number, code: string, detail: string): Problem {
  return { type: 'about:blank', title: STATUS_CODES[status]!, status, code, detail };
}
