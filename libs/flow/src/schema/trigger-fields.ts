import * as z from 'zod/mini';
import { lazy } from '../lazy.js';
import { WEBHOOK_SENDERS } from '../plan.js';
import { defaulted, expression, json, mapping, matching, optional, required, text, whole, withRole } from './fields.js';

const SCHEDULES_MAX = 100;
const REPLY_SECONDS_MAX = 300;
const REPLY = { holds: 'template', before: 'reply' } as const;

const schedule = lazy(() =>
  z.strictObject({
    cron: required(text(), 'When the schedule fires.'),
    timezone: optional(text(), "The IANA time zone that `cron` is read in. By default the start node's."),
    inputs: optional(mapping(), 'The inputs of its runs, as plain values.'),
  }),
);

const reply = lazy(() =>
  z.strictObject({
    status: optional(
      withRole(z.union([whole(200, 599), z.string()], 'must be a status from 200 to 599'), REPLY),
      'The status, or a template for it. By default 200 for a run that completed, and 500 for any other.',
    ),
    body: optional(withRole(json(), REPLY), "The body, as templates over the ended run. By default the run's outputs."),
    timeout_seconds: optional(
      z.number().check(z.gt(0), z.lte(REPLY_SECONDS_MAX)),
      'How long to wait for the run before answering 202. By default a little less than the sender waits.',
    ),
  }),
);

const webhook = lazy(() =>
  z.strictObject({
    sender: optional(z.enum(WEBHOOK_SENDERS), 'Who sends the deliveries, which decides how they are checked.'),
    secret: required(
      matching(/^[\w.-]+$/, 'must be the name of a secret, such as HOOK_SECRET'),
      'The name of the secret that deliveries are signed with.',
    ),
    signature_header: optional(
      matching(/^[\w-]+$/, 'must be the name of a header, such as X-Signature'),
      "The header that holds the body's HMAC-SHA256 in hex, or the token of `sender: token`.",
    ),
    dedupe_expr: optional(
      expression({ before: 'delivery' }),
      "An expression over `start`. Deliveries with the same value share one run. By default the sender's own id.",
    ),
    inputs: optional(
      z.record(z.string(), expression({ before: 'delivery' })),
      "The run's inputs, as expressions over `start`.",
    ),
    reply: optional(reply(), "Makes the sender wait for the run's answer."),
  }),
);

/** These are the fields of a start node. */
export const triggerFields = lazy(() => ({
  trigger: defaulted(z.enum(['manual', 'schedule', 'subflow']), 'manual', 'What starts the flow.'),
  cron: optional(text(), 'When a schedule fires.'),
  schedules: optional(
    z.array(schedule()).check(z.minLength(1, 'must not be empty'), z.maxLength(SCHEDULES_MAX)),
    'Several schedules, in place of `cron`.',
  ),
  timezone: optional(text(), 'The IANA time zone that `cron` is read in. UTC by default.'),
  catch_up: optional(z.enum(['none', 'last', 'all']), 'Which missed ticks still start a run. `last` by default.'),
  webhook: optional(webhook(), 'Lets a signed request start the flow.'),
  kafka: optional(
    z.strictObject({
      topic: required(
        matching(/^(?!\.\.?$)[\w.-]{1,249}$/, 'must be up to 249 letters, digits, ".", "_" and "-"'),
        'The topic to read.',
      ),
    }),
    'Starts a run for each message, with its JSON value as the inputs.',
  ),
}));
