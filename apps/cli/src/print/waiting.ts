import { nodeOf } from '#libs/engine';
import { payloadProblems, type ApprovalNode, type Plan } from '#libs/flow';
import type { RunView, WaitingEntry } from '#libs/sdk';
import type { Client } from '../client.js';
import type { Hints } from './hints.js';
import { brief, figure, styled, type Line } from './text.js';

const SCHEMA_MAX = 2000;

/** Lists the first `most` things that a run waits for, each with the commands that end the wait. */
export async function* waitingLines(
  { id, waiting }: RunView,
  client: Client,
  hints: Hints,
  most: number,
): AsyncGenerator<Line> {
  // Thousands of iterations may wait at one node, whose plan is read once.
  const needs = new Map<string, string | undefined>();
  for (const entry of waiting.slice(0, most)) {
    if ('handler' in entry) {
      yield* ['', [styled('yellow', `${entry.key} waits for: `), `a worker with the handler ${entry.handler}`]];
      continue;
    }
    const node = entry.key.split('/').map(nodeOf).join('/');
    if (!needs.has(node)) needs.set(node, payloadNeeded(await client.planAt(id, entry.key), entry));
    const need = needs.get(node);
    const payload = need ? ['--payload', 'JSON'] : [];
    yield '';
    if ('prompt' in entry) {
      const [first, ...rest] = entry.prompt.trimEnd().split(/\r?\n/);
      yield [styled('yellow', `${entry.key} asks: `), first!];
      for (const line of rest) yield `  | ${line}`;
      if (entry.approvers) yield [styled('dim', `  Only ${entry.approvers.join(' or ')} may answer.`)];
      if (entry.deadline) yield [styled('dim', `  It expires at ${entry.deadline}.`)];
      yield `  ${hints.resume(id, '--approve', entry.key, ...payload)}`;
      yield `  ${hints.resume(id, '--reject', entry.key)}`;
    } else {
      yield [styled('yellow', `${entry.key} waits for: `), `${entry.event}, correlation ${entry.correlation}`];
      yield `  ${hints.command('emit', entry.event, '--correlation', entry.correlation, ...payload)}`;
      yield `  ${hints.resume(id)}`;
    }
    if (need) yield [styled('dim', `  ${need}`)];
  }
  if (waiting.length > most)
    yield* ['', `… and ${figure(waiting.length - most)} more: ${hints.command('show', id, '--steps')}`];
}

/** Says what the payload must be, if an answer without one would be refused or leave the flow with nothing to read. */
function payloadNeeded(plan: Plan, entry: WaitingEntry): string | undefined {
  if ('prompt' in entry) {
    const schema = (plan.nodes.find(({ id }) => id === entry.node) as ApprovalNode).payload_schema;
    const isNeeded = schema !== undefined && payloadProblems(schema, null).length > 0;
    return isNeeded ? `JSON must fit the schema ${brief(schema, SCHEMA_MAX)}` : undefined;
  }
  // A search of the plan's text finds the usual spellings, which is enough for advice.
  const reads = JSON.stringify(plan).match(new RegExp(`\\b${entry.node}(\\.output)?\\.data\\b(\\.\\w+)*`, 'g'));
  return reads ? `JSON is the event's data. The flow reads ${[...new Set(reads)].join(', ')}.` : undefined;
}
