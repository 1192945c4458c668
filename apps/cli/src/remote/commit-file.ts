import { existsSync } from 'node:fs';
import { basename, dirname, extname, resolve } from 'node:path';
import { ApiError, type EddyClient } from '#libs/client';
import { outlineFlow } from '#libs/flow';
import { isJsonObject, type Json } from '#libs/json';
import { findFlowFile, readText, Refusal } from '#libs/sdk';
import { dataIn } from '../arguments.js';

export interface Committed {
  name: string;
  version: number;
}

/** Commits a flow, after the subflows that lie in files beside it. Any other subflow must be the server's already. */
export async function commitFile(
  api: EddyClient,
  file: string,
  as?: string,
  seen = new Set<string>(),
): Promise<Committed> {
  seen.add(resolve(file));
  const source = readText(file, 'unknown_flow');
  const data = dataIn(source, file);
  for (const { type, written } of outlineFlow(data).nodes) {
    if (type !== 'subflow' || typeof written.flow !== 'string') continue;
    const child = findFlowFile(dirname(file), written.flow);
    if (child && !seen.has(resolve(child))) await commitFile(api, child, written.flow, seen);
  }

  const name = as ?? nameOf(data, file);
  // A key that may only start runs can still run a file that the server has.
  const stored = await api.flows.get(name).catch(unlessMissing);
  if (stored?.source === source) return stored;
  return api.flows.commit(name, source).catch((error: unknown) => {
    const diagnostics = error instanceof ApiError && error.problem.diagnostics;
    throw diagnostics ? new Refusal(diagnostics.map((diagnostic) => ({ file, ...diagnostic }))) : error;
  });
}

/** Refuses to carry on another flow's run in the name of this file. A run needs no flow file, so the file may be gone. */
export function demandRunOf(file: string, run: { id: string; flow: string }): void {
  const name = existsSync(file) ? nameOf(dataIn(readText(file, 'unknown_flow'), file), file) : run.flow;
  if (name !== run.flow)
    throw Refusal.of('conflict', `The id ${run.id} belongs to a run of ${run.flow}, not of ${name}. Use a new id.`);
}

function nameOf(flow: Json, file: string): string {
  return isJsonObject(flow) && typeof flow.name === 'string' ? flow.name : basename(file, extname(file));
}

export function unlessMissing(error: unknown): undefined {
  if (error instanceof ApiError && error.status === 404) return undefined;
  throw error;
}
