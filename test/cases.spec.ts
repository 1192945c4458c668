import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { runInThisContext } from 'node:vm';
import { parse } from 'yaml';
import { Sandbox, type Reply } from './support/eddy.js';

const CASES = join(__dirname, 'cases');
const HANDLERS = ['--handlers', join(CASES, 'handlers.mjs')];
const EXIT: Record<string, number> = { completed: 0, failed: 1, cancelled: 1, halted: 3, waiting: 4 };

/** Mappings match on the keys given, lists entry by entry, and null also matches an absent key. */
function pattern(want: any): unknown {
  if (want === null) return { asymmetricMatch: (got: unknown) => got === null || got === undefined };
  if (typeof want !== 'object') return want;
  if (Array.isArray(want)) return want.map(pattern);
  if ('$exactly' in want) return want.$exactly;
  if ('$has' in want) return expect.stringContaining(want.$has);
  return {
    toJSON: () => want,
    asymmetricMatch(got: any) {
      expect(Object.prototype.toString.call(got)).toBe('[object Object]');
      for (const key of Object.keys(want)) expect({ [key]: got[key] }).toEqual({ [key]: pattern(want[key]) });
      return true;
    },
  };
}

function callsIn(box: Sandbox): { v: unknown; inFlight: number; id: string }[] {
  if (!existsSync(box.path('calls.log'))) return [];
  const lines = readFileSync(box.path('calls.log'), 'utf8').trim().split('\n');
  return lines.map((line) => JSON.parse(line));
}

function checkDiagnostics(want: any, diagnostics: any[] = []) {
  for (const severity of ['error', 'warning']) {
    const found = diagnostics.filter((diagnostic) => diagnostic.severity === severity);
    const wanted = want[`${severity}s`];
    if (wanted?.length === 0) expect(found).toEqual([]);
    expect(found.flatMap(({ code, node }) => [code, `${code} ${node}`])).toEqual(expect.arrayContaining(wanted ?? []));
  }
  if (want.says) expect(diagnostics.map(({ message }) => message)).toContainEqual(expect.stringContaining(want.says));
}

function checkReply(want: any, reply: Reply, box: Sandbox) {
  if (want.killed) return void expect(reply.signal).toBe('SIGKILL');
  const result = reply.json;
  checkDiagnostics(want, result.diagnostics);
  if (want.report) expect(result).toEqual(pattern(want.report));
  if (want.run) expect(result).toEqual(pattern({ status: 'completed', ...want.run }));
  expect(reply.code).toBe(want.errors?.length || want.refused ? 2 : want.run ? EXIT[result.status] : 0);
  const steps = result.steps?.map((step: any) => [step.key, step]);
  if (want.order) expect(steps.map(([key]: string[]) => key)).toEqual(want.order);
  if (want.steps) expect(Object.fromEntries(steps)).toEqual(pattern(want.steps));

  const calls = callsIn(box);
  const values = calls.map(({ v }) => v);
  const sorted = (list: unknown[]) => list.map((value) => JSON.stringify(value)).sort();
  if (want.calls) expect(values).toEqual(pattern(want.calls));
  if (want.calls_in_any_order) expect(sorted(values)).toEqual(sorted(want.calls_in_any_order));
  if (want.peak) expect(Math.max(...calls.map(({ inFlight }) => inFlight))).toBe(want.peak);
  if (want.idempotency_keys) expect(new Set(calls.map(({ id }) => id)).size).toBe(want.idempotency_keys);
  return result;
}

async function runCase(test: any) {
  const box = new Sandbox();
  const files = { 'flow.yaml': test.flow, ...test.files };
  for (const [name, body] of Object.entries(files)) box.write(name, body);
  // Handlers see the real process, where a test has jest's copy of it.
  for (const { env } of [process, runInThisContext('process')]) env.CASE_LOG = box.path('calls.log');
  const later: any[] = test.then ?? [];
  const kills = [test, ...later].some(({ killed }) => killed);
  const replies: Reply[] = [];
  async function eddy(words: unknown[], env = test.env ?? {}) {
    const args = [...words.map(String).map((word) => (Object.hasOwn(files, word) ? box.path(word) : word)), '--json'];
    if (/^(run|resume|retry)$/.test(args[0]!)) args.push(...HANDLERS, '--steps');
    replies.push(await (kills ? box.spawn(args, env).ended : box.eddy(args, { env })));
    return replies.at(-1)!;
  }

  if (!test.run && !test.killed && !test.refused)
    return void checkReply(test, await eddy(['validate', 'flow.yaml', ...HANDLERS]), box);

  const input = test.input ? ['--input', typeof test.input === 'string' ? test.input : JSON.stringify(test.input)] : [];
  let last = checkReply(test, await eddy(['run', 'flow.yaml', '--run-id', 'r1', ...input]), box);
  for (const next of later) {
    const result = checkReply(next, await eddy(next.eddy), box);
    if (result?.id === 'r1') last = result;
  }

  if (last?.status) {
    const before = callsIn(box);
    const replayed = (await eddy(['replay', 'r1', '--steps'], {})).json;
    for (const field of ['status', 'outputs', 'vars', 'steps']) expect(replayed[field]).toEqual(last[field]);
    expect(callsIn(box)).toEqual(before);
  }
  if (test.never) {
    await eddy(['events', 'r1'], {});
    const stored = readdirSync(box.data, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
    const places = [
      ...replies.map(({ stdout, stderr }) => stdout + stderr),
      ...stored.map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'latin1')),
    ];
    expect(test.never.filter((text: string) => places.some((place) => place.includes(text)))).toEqual([]);
  }
}

describe.each(readdirSync(CASES).filter((name) => name.endsWith('.yaml')))('%s', (file) => {
  for (const test of parse(readFileSync(join(CASES, file), 'utf8'), { maxAliasCount: -1 }))
    it(test.name, () => runCase(test));
});
