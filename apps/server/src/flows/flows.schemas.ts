import { z } from 'zod';
import type { Skip as ListedSkip } from '#libs/history';
import {
  bigCount,
  boolean,
  Diagnostic,
  fieldsOf,
  int,
  mapping,
  number,
  reply,
  string,
  time,
} from '../schema/replies.js';
import { paging, request, text, whole } from '../schema/requests.js';

const SOURCE_MAX = 8 * 1024 * 1024;

export const flowName = text("The flow's name.", { max: 200 }).refine(
  (name) => /^(?!\.+$)[^\p{C}/]+$/u.test(name),
  'must be text without / or control characters',
);
export const version = whole("The flow's version. Default: the latest.", 1).optional();
export const expression = text('A bare Jinja expression.', { min: 0, max: 100_000 });
export const source = text('The flow, as YAML or JSON.', { min: 0, max: SOURCE_MAX });

export const FlowRequest = request({ name: flowName }, 'FlowRequest');
export const FlowVersionRequest = request({ name: flowName, version }, 'FlowVersionRequest');
export const FlowPageRequest = request({ name: flowName, ...paging }, 'FlowPageRequest');

export const UpcomingTicks = reply('UpcomingTicks', {
  cron: string,
  timezone: string,
  next: string.array().describe("The next three ticks, in ISO 8601 with the zone's offset."),
});

export const Validation = reply('Validation', {
  ok: boolean,
  diagnostics: Diagnostic.array(),
  estimate: number,
  worst_case_steps: bigCount.optional(),
  schedules: UpcomingTicks.array().optional(),
});

export const FlowVersion = reply('FlowVersion', { version: int, committed_at: time, committed_by: string });

export const FlowSummary = reply(
  'FlowSummary',
  {
    name: string,
    ...FlowVersion.shape,
    description: string.nullable(),
    archived: boolean,
    triggers: z.enum(['schedule', 'webhook', 'kafka']).array().describe('What starts the flow besides a call.'),
  },
  { proto: 'Flow' },
);

export const Flow = reply('Flow', {
  ...FlowSummary.shape,
  source: string.describe('The text as it was written, with its comments.'),
  inputs_schema: mapping.describe("The JSON Schema of the flow's inputs."),
  outcomes: string.array().describe('The outcomes that its `subflow` nodes have besides `success` and `failure`.'),
});

export const Skip = reply(
  'Skip',
  fieldsOf<ListedSkip>()({
    key: string,
    at: time,
    scheduled_at: time.nullable(),
    reason: string,
    message: string.nullable(),
  }),
  { ts: 'history.Skip' },
);
