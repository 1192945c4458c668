import type { CallToolResult, ListToolsResult, Tool } from '@modelcontextprotocol/sdk/types.js';
import { Injectable } from '@nestjs/common';
import type { z } from 'zod';
import type { RunStatus } from '#libs/engine';
import { digest } from '#libs/runtime';
import { OPERATIONS } from '../api.js';
import { Bus } from '../bus/bus.js';
import { demand, isAllowed, type Caller } from '../bus/caller.js';
import { isQuery, type Operation } from '../bus/operation.js';
import { isFault, problemOf } from '../bus/problem.js';
import { Log } from '../core/log.js';
import { Tenants } from '../core/tenants.js';
import { ListFlows } from '../flows/flows.queries.js';
import { FollowRun } from '../runs/follow-run.query.js';
import { GetRun } from '../runs/runs.queries.js';
import type { Run } from '../runs/runs.schemas.js';
import { StartRun } from '../runs/start.commands.js';
import { plainSchemaOf } from '../schema/wire.js';

const OWN_TOOLS = new Map(
  OPERATIONS.flatMap((type) => (type.declaration.tool ? [[type.declaration.tool.name, type]] : [])),
);

/** This is less than the minute after which clients give up by default. */
const FOLLOW_MS = 45_000;
/** A run that ends within this time needs no feed. */
const FIRST_WAIT_SECONDS = 0.1;
const FLOWS_PER_PAGE = 1000;
const RUN_ADVICE = 'It gives the run when that ends or waits for an answer. Follow a longer one with eddy_get_run.';

/** Offers as tools an organisation's flows, and the operations that declare a `tool`. */
@Injectable()
export class Tools {
  constructor(
    private readonly bus: Bus,
    private readonly tenants: Tenants,
    private readonly log: Log,
  ) {}

  /** Lists only the tools that the key may call. */
  async list(caller: Caller, cursor?: string): Promise<ListToolsResult> {
    const may = ({ declaration }: Operation): boolean => isAllowed(caller, declaration);
    const tools = cursor === undefined ? [...OWN_TOOLS.values()].filter(may).map(ownTool) : [];
    if (!may(StartRun)) return { tools };

    const { items, next_cursor } = await this.bus.send(new ListFlows(caller, { cursor, limit: FLOWS_PER_PAGE }));
    const entries = await this.tenants.of(caller.organisation).flows.all();
    const schemas = new Map(entries.map(({ latest }) => [latest.name, latest.inputs_schema]));
    for (const { name, description } of items) {
      tools.push({
        name: toolName(name),
        title: name,
        description: `${description ?? `Runs the flow ${name}.`}\n\n${RUN_ADVICE}`,
        inputSchema: schemas.get(name) as Tool['inputSchema'],
      });
    }
    return { tools, nextCursor: next_cursor ?? undefined };
  }

  /** A refusal is a result, so that a model can read it and fix its call. An unknown tool gives undefined. */
  async call(caller: Caller, name: string, given: object, signal: AbortSignal): Promise<CallToolResult | undefined> {
    try {
      const Type = OWN_TOOLS.get(name);
      if (Type) return resultOf((await this.bus.send(new Type(caller, given, { signal }))) ?? {}, false);
      const flow = await this.#flowOf(caller, name);
      if (flow === undefined) return undefined;
      const run = await this.#run(caller, flow, given, signal);
      return resultOf(run, run.ended_at !== null && run.status !== 'completed');
    } catch (err) {
      const problem = problemOf(err);
      if (isFault(err, problem)) this.log.error({ err }, 'An MCP call failed.');
      return resultOf(problem, true);
    }
  }

  async #run(caller: Caller, name: string, inputs: object, signal: AbortSignal): Promise<z.output<typeof Run>> {
    const run = await this.bus.send(new StartRun(caller, { name, inputs, wait: FIRST_WAIT_SECONDS }, { signal }));
    // The run exists by now, so the caller must hear of it even if it cannot be followed.
    return isBusy(run.status) ? this.#follow(caller, run.id, signal).catch(() => run) : run;
  }

  async #follow(caller: Caller, id: string, gone: AbortSignal): Promise<z.output<typeof Run>> {
    const over = new AbortController();
    const timer = setTimeout(() => over.abort(), FOLLOW_MS);
    try {
      const signal = AbortSignal.any([gone, over.signal]);
      const { events } = await this.bus.send(new FollowRun(caller, { id, events: false }, { signal }));
      for await (const { event, data } of events) if (event === 'progress' && !isBusy(data.status)) break;
    } finally {
      clearTimeout(timer);
    }
    return this.bus.send(new GetRun(caller, { id }));
  }

  async #flowOf(caller: Caller, tool: string): Promise<string | undefined> {
    demand(caller, ListFlows.declaration);
    const entries = await this.tenants.of(caller.organisation).flows.all();
    return entries.find(({ archived, latest }) => !archived && toolName(latest.name) === tool)?.latest.name;
  }
}

/** Clients take only such names, and a flow must not pass for one of Eddy's own tools. */
function toolName(flow: string): string {
  if (/^[\w-]{1,64}$/.test(flow) && !OWN_TOOLS.has(flow)) return flow;
  return `${flow.replace(/[^\w-]/g, '_').slice(0, 55)}-${digest(flow).slice(0, 8)}`;
}

function ownTool(type: Operation): Tool {
  const { tool, summary, request } = type.declaration;
  return {
    name: tool!.name,
    description: `${summary}. ${tool!.advice ?? ''}`.trim(),
    inputSchema: { type: 'object', required: [], ...plainSchemaOf(request) },
    annotations: { readOnlyHint: isQuery(type) },
  };
}

function isBusy(status: RunStatus): boolean {
  return status === 'running' || status === 'queued';
}

function resultOf(value: object, isError: boolean): CallToolResult {
  return { content: [{ type: 'text', text: JSON.stringify(value) }], structuredContent: { ...value }, isError };
}
