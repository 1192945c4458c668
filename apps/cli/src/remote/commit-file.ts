import { basename, dirname, extname, resolve } from 'node:path';
import { ApiError, type EddyClient } from '#libs/client';
import { isJsonObject } from '#libs/json';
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
  const flow = isJsonObject(data) ? data : {};
  for (const node of Array.isArray(flow.nodes) ? flow.nodes : []) {
    if (!isJsonObject(node) || node.type !== 'subflow' || typeof node.flow !== 'string') continue;
    const child = findFlowFile(dirname(file), node.flow);
    if (child && !seen.has(resolve(child))) await commitFile(api, child, node.flow, seen);
  }

  const name = as ?? (typeof flow.name === 'string' ? flow.name : basename(file, extname(file)));
  // A key that may only start runs can still run a file that the server has.
  const stored = await api.flows.get(name).catch(unlessMissing);
  if (stored?.source === source) return stored;
  return api.flows.commit(name, source).catch((error: unknown) => {
    const diagnostics = error instanceof ApiError && error.problem.diagnostics;
    throw diagnostics ? new Refusal(diagnostics.map((diagnostic) => ({ file, ...diagnostic }))) : error;
  });
}

export function unlessMissing(error: unknown): undefined {
  if (error instanceof ApiError && error.status === 404) return undefined;
  throw error;
}
