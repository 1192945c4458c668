import { readFileSync, realpathSync, statSync } from 'node:fs';
import { join, resolve, sep } from 'node:path';
import { type Helpers } from '#libs/expression';
import { getKey } from '#libs/json';
import type { Access } from './contract.js';
import { SECRET_PREFIX } from './known-secrets.js';

const FILE_BYTES_MAX = 8 * 1024 * 1024;

/** Makes `secret()`, `env()` and `file()`, limited to what the operator allows. */
export function helpersFor({ environment, allowEnv, allowRead }: Access): Helpers {
  function variable(name: string, subject: string): string {
    const value = getKey(environment, name);
    if (value === undefined) throw new Error(`${subject} has no value: set the environment variable ${name}.`);
    return value;
  }

  return {
    secret: (name) => variable(SECRET_PREFIX + name, `secret('${name}')`),
    env(name): string {
      if (!allowEnv.includes(name)) throw new Error(`env('${name}') is not allowed: pass --allow-env ${name}.`);
      return variable(name, `env('${name}')`);
    },
    file(path): string {
      try {
        return readText(allowedPath(path, allowRead));
      } catch (error) {
        const { code, message } = error as NodeJS.ErrnoException;
        const reason = code === 'ENOENT' ? 'there is no such file' : message;
        throw new Error(`file('${path}') cannot be read: ${reason}.`, { cause: error });
      }
    },
  };
}

/** The folder is checked before the file is looked for, so that a refusal does not reveal whether the file exists. */
function allowedPath(path: string, folders: readonly string[]): string {
  const real = followLinks(resolve(path));
  const isInside = (folder: string): boolean => (real + sep).startsWith(join(followLinks(resolve(folder)), sep));
  if (!folders.some(isInside)) throw new Error('it is not in a folder allowed by --allow-read');
  return real;
}

/** Resolves symbolic links for as much of the path as exists. */
function followLinks(path: string): string {
  const parts = path.split(sep);
  let real = parts[0] + sep;
  for (let index = 1; index < parts.length; index++) {
    try {
      real = realpathSync.native(join(real, parts[index]!));
    } catch {
      return join(real, parts.slice(index).join(sep));
    }
  }
  return real;
}

function readText(path: string): string {
  // The path is resolved again in full, so that a link which `followLinks` could not resolve is never read.
  if (realpathSync.native(path) !== path) throw new Error('it was moved while it was being read');
  const file = statSync(path);
  if (!file.isFile()) throw new Error('it is not a regular file');
  if (file.size > FILE_BYTES_MAX) throw new Error('it is over the size limit of 8 MiB');
  return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path));
}
