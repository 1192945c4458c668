import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

/** Gives the path in the variable, or else the first of these programs on `PATH`. */
export function findProgram(variable: string, names: string[]): string {
  const onPath = (process.env.PATH ?? '').split(delimiter).flatMap((folder) => names.map((name) => join(folder, name)));
  const found = process.env[variable] ?? onPath.find((path) => existsSync(path));
  if (found === undefined) throw new Error(`${names[0]} is not on PATH. Install it, or set ${variable} to its path.`);
  return found;
}
