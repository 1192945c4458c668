import type { FastifyReply } from 'fastify';
import type { RunView } from '#libs/engine';
import { compileValue, isTemplate } from '#libs/expression';
import type { PlanReply } from '#libs/flow';
import { stringifyJson, type Json } from '#libs/json';
import type { Runtime } from '#libs/runtime';
import { INERT_HEADERS, sendDownload } from '../http/send-download.js';
import { downloadOf } from '../runs/download.js';

export type EndedRun = Pick<RunView, 'id' | 'status' | 'outcome' | 'outputs' | 'error'>;

export interface Answer {
  status: number;
  body: Json;
}

/** Renders a webhook's `reply` over its ended run. Throws if a template fails, or gives no status. */
export async function answerOf(reply: PlanReply, run: EndedRun, runtime: Runtime): Promise<Answer> {
  const { status, body = '{{ outputs }}' } = reply;
  // A run that did not complete must not be answered as a success by a status that was written for one that did.
  const isLate = typeof status === 'string' && isTemplate(status);
  const template = compileValue({ status: isLate || run.status === 'completed' ? (status ?? 200) : 500, body });

  const { id, outcome, outputs, error } = run;
  const roots = new Map<string, Json>([
    ['outputs', outputs],
    ['run', { id, status: run.status, outcome, outputs, error: error && { ...error } }],
  ]);
  if (template.references.some(({ root }) => root === 'inputs' || root === 'start')) {
    const { inputs, request = {} } = (await runtime.reader.startOf(id))!;
    roots.set('inputs', inputs).set('start', request);
  }
  const rendered = template.render(roots) as { status: Json; body: Json };
  const code = stringifyJson(rendered.status);
  if (!/^"?[2-5]\d\d"?$/.test(code)) throw new Error(`The status must be from 200 to 599, not ${code.slice(0, 50)}.`);
  return { status: Number(rendered.status), body: rendered.body };
}

/** Text goes out as plain text and bytes as a download, so that nothing from a run is shown as a page of this origin. */
export function sendAnswer({ status, body }: Answer, reply: FastifyReply): void {
  void reply.code(status).headers(INERT_HEADERS);
  const download = downloadOf(body, 'reply');
  if (download) sendDownload(download, reply);
  else if (body === null) void reply.send();
  else if (typeof body === 'string') void reply.type('text/plain; charset=utf-8').send(body);
  else void reply.type('application/json; charset=utf-8').send(stringifyJson(body));
}
