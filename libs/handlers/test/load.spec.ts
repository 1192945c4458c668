import { join } from 'node:path';
import { defineHandler, HandlerError, HandlerRegistry, loadHandlers } from '#libs/handlers';
import type { HandlerOutcomes, HandlerParams } from '#libs/handlers';
import { attempt, failure, folderWith, unsure } from './support.js';

const load = (name: string, source: string) =>
  loadHandlers(join(folderWith({ [name]: source, 'two.ts': 'export const two: number = 2;' }), name));

describe('loadHandlers', () => {
  it.each([
    ['h.mjs', 'export default { double: ({ n }) => n * 2 };'],
    ['h.mjs', 'const two = await Promise.resolve(2); export default { double: ({ n }) => n * two };'],
    ['h.js', '\ufeffexport default {\r\n double: ({ n }) => n * 2 };'],
    ['h.js', 'module.exports = { double: ({ n }) => n * 2 };'],
    ['h.cjs', 'exports.double = ({ n }) => n * 2;'],
    ['h.cjs', 'exports.__esModule = true; exports.default = { double: ({ n }) => n * 2 };'],
    ['h.ts', 'import { two } from "./two.js"; export default { double: ({ n }: { n: number }) => n * two };'],
    ['h #1.mts', 'enum N { Two = 2 } export default { double: { run: ({ n }: any) => n * N.Two } };'],
    ['h.mjs', 'import { EOL } from "node:os"; export default { double: ({ n }) => EOL && n * 2 };'],
    ['h.ts', 'import { ok } from "assert"; export default { double: ({ n }: any) => ok(n) ?? n * 2 };'],
    ['h.cts', 'module.exports = { double: ({ n }: any) => n * 2 };'],
  ])('loads %s: %s', async (name, source) => {
    const handlers = await load(name, source);
    expect(Object.keys(handlers)).toEqual(['double']);
    expect(await attempt(new HandlerRegistry(handlers), 'double', { n: 4 })).toEqual({ output: 8 });
  });

  it.each([
    ['h.ts', '\nexport default { a: ( };', /Unexpected token.*h\.ts:2/],
    ['h.mjs', '\nexport default { a: ( };', /Unexpected token.*h\.mjs:2/],
    ['h.ts', '\n\nthrow new Error("no database");', /h\.ts, line 3: no database/],
    ['h.mjs', 'throw null;', /h\.mjs/],
    ['h.mjs', 'import "./absent.mjs"; export default {};', /Cannot find module.*absent/],
    ['h.mjs', 'export const a = () => 1;', /h\.mjs has no default export/],
    ['h.mjs', '', /h\.mjs has no default export/],
    ['h.mjs', 'export default () => 1;', /must be an object that maps/],
    ['h.mjs', 'export default new Map();', /must be an object that maps/],
    ['h.mjs', 'export default { a: null };', /"a" in .*h\.mjs must be a function/],
    ['h.mjs', 'export default { a: { run() {}, outcome: [] } };', /unknown key "outcome". Did you mean "outcomes"/],
    ['h.mjs', 'export default { a: { run() {}, required: "x" } };', /"required" must be a list/],
    ['h.mjs', 'export default { a: { run() {}, price: { per_call: -1 } } };', /"price.per_call" must be a number/],
  ])('refuses %s: %s', async (name, source, message) => {
    const error = await load(name, source).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(HandlerError);
    expect(error.message).toMatch(message);
    expect(error.message).not.toContain('\n');
  });

  it('refuses what is not a file', async () => {
    const folder = folderWith({});
    await expect(loadHandlers(join(folder, 'h.js'))).rejects.toThrow('h.js: there is no such file');
    await expect(loadHandlers(folder)).rejects.toThrow('it is not a file');
  });
});

describe('the registry', () => {
  it('declares the built-ins and lets a user replace one', async () => {
    const echo = { run: () => 'mine', outcomes: ['success', 'again'], input: 'text', price: { per_call: 2 } };
    const registry = new HandlerRegistry({ echo });
    expect(Object.fromEntries(registry.declarations)).toEqual({
      echo: { outcomes: ['again'], required: [], input: 'text', price: { per_call: 2 } },
      log: { outcomes: [], required: [] },
      merge: { outcomes: [], required: [], returns: expect.any(Object) },
      emit: { outcomes: [], required: ['event', 'correlation'], returns: expect.any(Object) },
      http: { outcomes: [], required: ['url'], returns: expect.any(Object) },
    });
    expect(await attempt(registry, 'echo')).toEqual({ output: 'mine' });
    expect([registry.has('http'), registry.has('constructor')]).toEqual([true, false]);
    expect(await attempt(registry, 'constructor')).toEqual(failure('step_error', 'no handler named "constructor"'));
  });

  it('checks handlers when they are registered', () => {
    expect(() => new HandlerRegistry({ a: {} as any })).toThrow(HandlerError);
  });

  it('types parameters and outcomes', async () => {
    const poll = defineHandler({
      outcomes: ['again'],
      required: ['job'],
      run: ({ job }: { job: string }, ctx) =>
        // @ts-expect-error The outcome is not listed.
        job ? ctx.outcome('again', job) : ctx.outcome('typo'),
    });
    // @ts-expect-error A bare function has no outcomes of its own.
    const bare = defineHandler((_, ctx) => ctx.outcome('again'));
    const params: HandlerParams<typeof poll> = { job: 'j' };
    const outcome: HandlerOutcomes<typeof poll> = 'again';
    // @ts-expect-error The job is text.
    const mistyped: HandlerParams<typeof poll> = { job: 0 };
    const registry = new HandlerRegistry({ poll, bare });
    expect(await attempt(registry, 'poll', params)).toEqual({ outcome, output: 'j' });
    expect(await attempt(registry, 'poll', mistyped)).toEqual(unsure('outcome "typo"'));
    expect(await attempt(registry, 'bare')).toEqual(unsure('outcome "again"'));
  });
});
