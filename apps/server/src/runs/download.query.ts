import type { Download } from '#libs/client';
import { secretMarkedIn, viewOf, withoutMarks, type StepView } from '#libs/engine';
import { isMaskedUnder } from '#libs/handlers';
import { Moments, Steps } from '#libs/history';
import { isContainer, type Json, type JsonObject } from '#libs/json';
import { Refusal, type RunReader } from '#libs/runtime';
import { TenantHandler } from '../bus/handler.js';
import { Handles, query } from '../bus/operation.js';
import { bytes, reply, string } from '../schema/replies.js';
import { request, text, whole } from '../schema/requests.js';
import { downloadOf } from './download.js';
import * as schemas from './runs.schemas.js';
import { masksOutputs } from './shown.js';

const STEP_PARTS = ['output', 'params', 'checkpoint'];
const RUN_PARTS = ['inputs', 'outputs', 'vars'];

export class DownloadValue extends query({
  summary: 'Download a binary value of a run',
  role: 'read',
  route: 'GET /v1/runs/:id/download',
  request: request({
    id: schemas.runId,
    path: text(
      'A JSON Pointer that starts with `/inputs`, `/outputs` or `/vars`, or with `key`, `/output`, `/params` or `/checkpoint`.',
      { max: 10_000 },
    ),
    key: schemas.stepKey.optional(),
    at: whole('Reads `/vars` as the moment after this event shows them.', 1).optional(),
  }),
  reply: reply('Download', { data: bytes, content_type: string, filename: string }),
  http: { download: true },
}) {}

@Handles(DownloadValue)
export class DownloadValueHandler extends TenantHandler {
  async execute({ caller, input }: DownloadValue): Promise<Download> {
    const [part, ...keys] = segmentsOf(input);
    const value = valueAt(await partOf(this.tenantOf(caller).runtime.reader, part, input), keys, input.path);
    const secret = secretMarkedIn(value);
    if (secret !== undefined)
      throw Refusal.of('masked', `The secret ${secret} was masked in the value at ${input.path}, so it is not whole.`);
    const download = downloadOf(value, keys.at(-1) ?? input.key);
    if (download) return download;
    throw Refusal.of('not_binary', `The value at ${input.path} is not {base64, content_type} with valid base64.`);
  }
}

/** One part of a run as it is stored, with the marks of masked secrets still in it. */
interface Part {
  value: Json;
  /** The API masks what stands under a sensitive key in this part. */
  isMasked: boolean;
}

function segmentsOf({ path, key, at }: DownloadValue['input']): [part: string, ...keys: string[]] {
  const [before, part = '', ...keys] = path.split('/');
  if (before !== '' || !(key === undefined ? RUN_PARTS : STEP_PARTS).includes(part))
    throw Refusal.of(
      'usage',
      'path must start with /inputs, /outputs or /vars, or with a key, /output, /params or /checkpoint.',
    );
  if (at !== undefined && part !== 'vars') throw Refusal.of('usage', 'at goes only with a path under /vars.');
  return [part, ...keys.map((one) => one.replaceAll('~1', '/').replaceAll('~0', '~'))];
}

async function partOf(reader: RunReader, part: string, { id, key, at }: DownloadValue['input']): Promise<Part> {
  if (key !== undefined) {
    const step = await new Steps(reader, id).detail(key);
    if (part === 'output') return { value: await markedOutputOf(reader, id, step), isMasked: true };
    return { value: part === 'params' ? step.params : (step.checkpoint ?? null), isMasked: true };
  }
  if (part === 'inputs') return { value: (await reader.begin(id)).start.inputs, isMasked: true };
  if (at !== undefined) return { value: (await new Moments(reader, id).at(at)).vars, isMasked: true };
  const run = viewOf(await reader.find(id), 0);
  return part === 'vars' ? { value: run.vars, isMasked: true } : { value: run.outputs, isMasked: masksOutputs(run) };
}

/** A step's view has lost the marks of masked secrets, so the output is taken from the event that ends the step. */
async function markedOutputOf(reader: RunReader, id: string, { key, ended_revision: end }: StepView): Promise<Json> {
  if (end === null) throw Refusal.of('unknown_value', `${key} has not ended, so it has no output to download yet.`);
  const state = await reader.find(id, end - 1);
  let output: Json = null;
  state.observer = {
    ended(execution, _, result) {
      if (execution.key === key) output = result.output ?? null;
    },
  };
  await reader.fold(state, { to: end });
  return output;
}

/** A masked key is refused before anything under it is read, so that no error tells what it holds. */
function valueAt({ value, isMasked }: Part, keys: string[], path: string): Json {
  for (const key of keys) {
    // A caller knows a key as it is shown, which is without its marks.
    const stored = isContainer(value) ? Object.keys(value).find((one) => withoutMarks(one) === key) : undefined;
    if (stored === undefined)
      throw Refusal.of('unknown_value', `There is no value at ${path}: ${JSON.stringify(key)} is missing.`);
    value = (value as JsonObject)[stored]!;
    if (isMasked && isMaskedUnder(key, value))
      throw Refusal.of('masked', `The value at ${path} is masked, because ${JSON.stringify(key)} looks sensitive.`);
  }
  return value;
}
