// These only read and parse. What is allowed, and all the counting, is in audit.yaml.
import { readFile } from 'node:fs/promises';
import { TextDecoder } from 'node:util';
import { choicesOf, normalise } from './spdx.mjs';

async function readLockfile({ path }) {
  let lock;
  try {
    lock = JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(await readFile(path)));
  } catch (cause) {
    throw new Error(`Cannot read ${path} as JSON in UTF-8: ${cause.message}`, { cause });
  }
  if (lock?.lockfileVersion === 1) {
    const fix = 'npm install --package-lock-only --lockfile-version 3';
    throw new Error(`${path} has lockfileVersion 1, which records no licences. Upgrade it with: ${fix}`);
  }
  if (![2, 3].includes(lock?.lockfileVersion) || typeof lock.packages !== 'object' || lock.packages === null) {
    throw new Error(`${path} is not a package-lock.json with lockfileVersion 2 or 3.`);
  }
  // The entry with the empty path is the project itself.
  const entries = Object.entries(lock.packages).filter(([folder]) => folder !== '');
  return {
    project: lock.name ?? path,
    packages: entries.map(([folder, entry]) => ({
      path: folder,
      name: entry.name ?? folder.split('node_modules/').at(-1),
      version: entry.version ?? '?',
      licence: licenceText(entry.license),
      link: entry.link === true,
    })),
  };
}

/** Old packages state `{type, url}`, or a list of alternatives. */
function licenceText(license) {
  const texts = [license].flat().map((one) => String(one?.type ?? one ?? '').trim());
  return texts.filter(Boolean).join(' OR ');
}

export default {
  read_lockfile: { required: ['path'], run: readLockfile },
  normalise_licences: ({ allowed, denied }) => ({ allowed: allowed.map(normalise), denied: denied.map(normalise) }),
  parse_spdx: ({ expression }) => ({ choices: choicesOf(expression) }),
};
