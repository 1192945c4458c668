import { getKey } from '#libs/json';
import { Refusal } from '#libs/sdk';
import { jsonArgument } from '../arguments.js';
import type { Session } from '../session.js';

export async function listVars({ client, output }: Session): Promise<void> {
  const all = await client.vars.all();
  const lines = Object.entries(all).map(([name, value]) => `${name} = ${JSON.stringify(value)}`);
  await output.result(all, () => (lines.length > 0 ? lines : ['No variables.']));
}

export async function getVar({ client, output }: Session, name: string): Promise<void> {
  const value = getKey(await client.vars.all(), name);
  if (value === undefined) throw Refusal.of('usage', `There is no variable named ${name}.`);
  await output.result(value, () => [JSON.stringify(value)]);
}

export async function setVar({ client, output }: Session, name: string, json: string): Promise<void> {
  const value = jsonArgument('The value', json);
  await client.vars.set(name, value);
  await output.result({ ok: true, name, value }, () => [`Set ${name}.`]);
}

export async function deleteVar({ client, output }: Session, name: string): Promise<void> {
  const deleted = await client.vars.delete(name);
  await output.result({ ok: true, name, deleted }, () => [deleted ? `Deleted ${name}.` : `${name} was not set.`]);
}
