import { describeType, instantOf, toText, type Scope } from '#libs/expression';
import { isJsonObject, quote, type Json } from '#libs/json';
import { YEAR_SECONDS, type ApprovalNode, type WaitEventNode, type WaitNode } from '#libs/flow';
import type { Conclusion } from '../events.js';
import { askedOfWait } from '../redo/precedent.js';
import { withoutMarks } from '../secrets/marks.js';
import type { Approval } from '../state/execution-kinds.js';
import type { Viewpoint } from '../state/tree.js';
import type { Decider, Site } from './decider.js';
import { refuseMasked } from './masked-text.js';
import { failAtOnce, fire, recall, reuse } from './outcomes.js';
import { renderParams } from './steps.js';
import { expressionError, ValueError } from './value-error.js';

export function startWait(decider: Decider, site: Site<WaitNode>): void {
  const { lane, node, key } = site;
  const { state } = decider;
  let wait_ms: number;
  let until: number | undefined;
  let data: Json;
  try {
    const given = refuseMasked(state, decider.render(node.until ?? node.duration!, lane.frame));
    until = node.until === undefined ? undefined : untilOf(given);
    wait_ms = until === undefined ? Math.ceil(secondsOf(given) * 1000) : Math.max(0, until - state.now);
    data = decider.render(node.data, lane.frame);
  } catch (thrown) {
    return failAtOnce(decider, site, expressionError(thrown));
  }
  const ask = (scope: Scope): Json => askedOfWait(node.until ? untilOf(textIn(decider, node.until, scope)) : undefined);
  const earlier = recall(decider, site, askedOfWait(until), ask)?.reuse?.output;
  if (isJsonObject(earlier)) reuse(decider, site, { ...earlier, data }, { outcome: 'success' });
  else decider.emit({ type: 'wait_started', lane: lane.id, key, wait_ms, ...(until !== undefined && { until }), data });
}

function untilOf(time: Json): number {
  const instant = typeof time === 'string' ? instantOf(time) : undefined;
  if (instant !== undefined) return instant;
  const given = typeof time === 'string' ? quote(time) : describeType(time);
  throw new ValueError(`until must be a time in ISO 8601, such as 2027-03-01T09:00:00Z, not ${given}.`);
}

function secondsOf(duration: Json): number {
  // A template with more than a placeholder in it can only give text.
  const seconds = typeof duration === 'string' && /^\s*\d+(\.\d+)?\s*$/.test(duration) ? Number(duration) : duration;
  if (typeof seconds === 'number' && seconds >= 0 && seconds <= YEAR_SECONDS) return seconds;
  const given = typeof seconds === 'number' ? seconds : describeType(seconds);
  throw new ValueError(`duration must be a number of seconds from 0 to ${YEAR_SECONDS} (a year), not ${given}.`);
}

export function requestApproval(decider: Decider, site: Site<ApprovalNode>): void {
  const { lane, node, key } = site;
  const prompt = textOf(decider, site, node.prompt, 'prompt');
  if (prompt === undefined) return;
  const earlier = recall(decider, site, prompt, (scope) => textIn(decider, node.prompt, scope))?.reuse;
  // A retry on a changed flow asks again if whoever answered may no longer do so.
  if (earlier && (node.approvers?.includes((earlier.output as { decided_by: string }).decided_by) ?? true))
    return reuse(decider, site, earlier.output, { outcome: earlier.outcome });
  decider.emit({ type: 'approval_requested', lane: lane.id, key, prompt });
  if (node.notify) notify(decider, site, lane.frame);
}

function notify(decider: Decider, { node, key }: Site<ApprovalNode>, view: Viewpoint): void {
  let params;
  try {
    params = renderParams(decider, node.notify!, decider.scope(view));
  } catch (thrown) {
    return decider.emit({ type: 'notice_failed', approval: key, error: expressionError(thrown, 'notify') });
  }
  decider.emit({ type: 'notice_started', key: `${key}:notify`, approval: key, ...params });
}

export function endApproval(
  decider: Decider,
  approval: Approval,
  how: 'approved' | 'rejected' | 'expired' | 'cancelled',
): void {
  const { key, node, notice } = approval;
  if (notice) decider.emit({ type: 'node_ended', key: notice.key, cancelled: true });
  const what = how === 'expired' ? `Nobody answered ${key} in time` : `${key} was ${how}`;
  const conclusion: Conclusion | { cancelled: true } =
    how === 'cancelled' ? { cancelled: true } : fire(node, how, what);
  decider.emit({ type: 'node_ended', key, ...conclusion });
}

export function startEventWait(decider: Decider, site: Site<WaitEventNode>): void {
  const { lane, node, key } = site;
  const correlation = textOf(decider, site, node.correlation, 'correlation');
  if (correlation === undefined) return;
  const ask = (scope: Scope): Json => [node.event, textIn(decider, node.correlation, scope)];
  const earlier = recall(decider, site, [node.event, correlation], ask)?.reuse;
  if (earlier) reuse(decider, site, earlier.output, { outcome: earlier.outcome });
  else decider.emit({ type: 'event_wait_started', lane: lane.id, key, correlation });
}

function textIn({ state }: Decider, template: string, scope: Scope): string {
  return toText(state.program.value(template).render(scope) ?? null);
}

/** Renders a template as text. If that fails, it fails the node and gives undefined. */
function textOf(decider: Decider, site: Site, template: string, field: string): string | undefined {
  try {
    const value = decider.render(template, site.lane.frame);
    // Whoever reads a prompt sees the mask, but a masked correlation would match the wrong event.
    return toText(field === 'prompt' ? withoutMarks(value) : refuseMasked(decider.state, value));
  } catch (thrown) {
    failAtOnce(decider, site, expressionError(thrown, field));
    return undefined;
  }
}
