import { z } from 'zod';
import type { BrokerView } from '#libs/handlers';
import { TenantHandler } from '../bus/handler.js';
import { Handles, query } from '../bus/operation.js';
import { fieldsOf, int, message, reply, string } from '../schema/replies.js';

const LISTED = 1000;

const Worker = reply(
  'ListedWorker',
  fieldsOf<BrokerView['workers'][number]>()({
    id: string,
    name: string,
    handlers: string.array(),
    state: z.enum(['ready', 'busy', 'stopping', 'away']).describe('Only a worker that is ready is given steps.'),
    concurrency: int.nullable().describe('Null until the worker has connected again after a restart of the server.'),
    running: int,
  }),
);

const Queue = reply('HandlerQueue', {
  handler: string,
  workers: int.describe('So many workers have the handler.'),
  waiting: int.nullable().describe('The steps that wait for room. With no worker they are not counted.'),
});

const Workers = message('Workers', {
  items: Worker.array().describe(`At most ${LISTED} workers are given, by name.`),
  total: int.describe('There are so many workers.'),
  queues: Queue.array().describe(
    `At most ${LISTED} of the handlers that workers have declared, the longest queue first.`,
  ),
});

export class ListWorkers extends query({
  summary: 'List the workers, and the steps that wait for them',
  role: 'read',
  route: 'GET /v1/workers',
  reply: Workers,
}) {}

@Handles(ListWorkers)
export class ListWorkersHandler extends TenantHandler {
  async execute({ caller }: ListWorkers): Promise<z.output<typeof Workers>> {
    const { workforce } = this.tenantOf(caller);
    const view = await workforce.view();
    const waiting = new Map(view.waiting);
    const served = new Map<string, number>();
    for (const { handlers } of view.workers) for (const name of handlers) served.set(name, (served.get(name) ?? 0) + 1);
    const queues = Array.from(workforce.workers.roster.declarations.keys(), (handler) => {
      const workers = served.get(handler) ?? 0;
      return { handler, workers, waiting: workers === 0 ? null : (waiting.get(handler) ?? 0) };
    });
    queues.sort((a, b) => (b.waiting ?? 0) - (a.waiting ?? 0) || a.handler.localeCompare(b.handler));
    const items = view.workers.sort((a, b) => a.name.localeCompare(b.name));
    return { items: items.slice(0, LISTED), total: items.length, queues: queues.slice(0, LISTED) };
  }
}
