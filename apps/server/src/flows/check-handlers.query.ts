import { breaksOf, type Break, type HandlerDeclaration } from '#libs/flow';
import { HandlerError, HandlerRegistry, type Handlers } from '#libs/handlers';
import { isJsonObject, type Json, type JsonObject } from '#libs/json';
import { Refusal } from '#libs/runtime';
import { brokenRuns, type BrokenRuns } from '#libs/sdk';
import { TenantHandler } from '../bus/handler.js';
import { Handles, query } from '../bus/operation.js';
import { boolean, int, reply, string } from '../schema/replies.js';
import { flag, request, value } from '../schema/requests.js';
import type { Catalogue, Committed } from './catalogue.js';

type Declarations = ReadonlyMap<string, HandlerDeclaration>;
type BrokenFlow = { flow: string; version: number; problems: Break[] };

const problems = reply('Break', { node: string.nullable(), message: string }).array();

export class CheckHandlers extends query({
  summary: 'Say which flows and unfinished runs other handlers would break',
  role: 'admin',
  route: 'POST /v1/handlers/check',
  request: request({
    handlers: value('The declarations by name, as `GET /v1/handlers` gives them.').refine(
      (given) => isJsonObject(given) && Object.values(given).every(isJsonObject),
      'must map each name to a declaration',
    ),
    partial: flag("Keeps the handlers that are not named, as when only a worker's module changes."),
  }),
  reply: reply('HandlerCheck', {
    ok: boolean,
    flows: reply('BrokenFlow', { flow: string, version: int, problems }).array(),
    runs: reply('BrokenRuns', {
      flow: string,
      version: int.nullable(),
      count: int,
      ids: string.array().describe('The first 100.'),
      problems,
    }).array(),
  }),
}) {}

@Handles(CheckHandlers)
export class CheckHandlersHandler extends TenantHandler {
  async execute({ caller, input }: CheckHandlers): Promise<{ ok: boolean; flows: BrokenFlow[]; runs: BrokenRuns[] }> {
    const { flows: catalogue, handlers: present, runtime } = this.tenantOf(caller);
    await catalogue.syncWithHandlers();
    const given = input.handlers as JsonObject;
    const kept = [...present.declarations].filter(
      ([name]) => !Object.hasOwn(given, name) && (input.partial || present.workersOf(name)),
    );
    const handlers = new Map([...declarationsOf(given), ...kept]);

    const flows: BrokenFlow[] = [];
    for (const { latest, archived } of await catalogue.all()) {
      const bundle = archived ? undefined : catalogue.compiled(latest).bundle;
      const found = bundle ? withNewDiagnostics(breaksOf(bundle, handlers, false), catalogue, latest, handlers) : [];
      if (found.length > 0) flows.push({ flow: latest.name, version: latest.version, problems: found });
    }
    const { history } = this.infrastructure;
    const runs = await brokenRuns(history, caller.organisation, runtime.reader, async ({ program, start }) => {
      const breaks = breaksOf(program.bundle, handlers, true);
      if (start.version === undefined) return breaks;
      const { flow } = await catalogue.find(start.flow, start.version);
      // A run is not compiled again, so an edge from an outcome that has gone is only never taken.
      return withNewDiagnostics(breaks, catalogue, flow, handlers, 'unknown_outcome');
    });
    return { ok: flows.length + runs.length === 0, flows, runs };
  }
}

/** Checks the declarations as those of a module are checked, and adds the built-in handlers. */
function declarationsOf(given: JsonObject): Declarations {
  const withRun = ([name, declaration]: [string, Json]): unknown[] => [name, { ...(declaration as object), run() {} }];
  try {
    return new HandlerRegistry(Object.fromEntries(Object.entries(given).map(withRun)) as Handlers).declarations;
  } catch (error) {
    throw error instanceof HandlerError ? Refusal.of('usage', error.message) : error;
  }
}

/** Adds what validation would newly say of a flow's text, such as a read of a field that a handler no longer returns. */
function withNewDiagnostics(
  breaks: Break[],
  catalogue: Catalogue,
  flow: Committed,
  handlers: Declarations,
  harmless?: string,
): Break[] {
  const known = new Set(catalogue.compiled(flow).diagnostics.map(({ node, message }) => `${node} ${message}`));
  const told = new Set(breaks.map(({ node }) => node));
  const added = catalogue
    .compile(flow, [], true, handlers)
    .diagnostics.filter(
      ({ code, node, message }) => code !== harmless && !told.has(node) && !known.has(`${node} ${message}`),
    );
  return [...breaks, ...added.map(({ node, message }) => ({ node, message }))];
}
