import { Metadata, status, type StatusObject } from '@grpc/grpc-js';
import type { Problem } from '#libs/client';

const BY_HTTP_STATUS: Partial<Record<number, status>> = {
  400: status.INVALID_ARGUMENT,
  401: status.UNAUTHENTICATED,
  402: status.RESOURCE_EXHAUSTED,
  403: status.PERMISSION_DENIED,
  404: status.NOT_FOUND,
  409: status.FAILED_PRECONDITION,
  410: status.FAILED_PRECONDITION,
  412: status.ABORTED,
  413: status.RESOURCE_EXHAUSTED,
  422: status.INVALID_ARGUMENT,
  429: status.RESOURCE_EXHAUSTED,
  503: status.UNAVAILABLE,
};

/** Percent-encoded, this still fits the 8 KiB that clients allow for trailers. */
const DETAIL_BYTES_MAX = 2000;

export function statusOf(problem: Problem): StatusObject {
  const metadata = new Metadata();
  metadata.set('eddy-code', problem.code);
  const details = Buffer.from(problem.detail).toString('utf8', 0, DETAIL_BYTES_MAX);
  return { code: BY_HTTP_STATUS[problem.status] ?? status.INTERNAL, details, metadata };
}
