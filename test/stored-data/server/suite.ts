import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { ApiError } from '#libs/client';
import { newFolder, run } from '../../cluster/services/index.js';
import { COMMAND, launch, type Launched } from '../launch.js';
import { STORED_KEY } from '../runs.js';
import { ACCOUNT, Caller, hasEnded, until } from './caller.js';
import { Fixture, storedFormats, type StoreName } from './files.js';
import { see, type Told } from './record.js';
import { CORRECTED, LEFT_STANDING } from './rules.js';
import { LARGE, lastRunOf, sha256, storiesIn, TOKENS, type Story } from './stories.js';
import { DAY_MS, MADE_AT, World } from './world.js';

/** A fixture that has been put back into its store. */
export interface Restored {
  /** Node's arguments for a server on it. */
  serve: string[];
  env?: Record<string, string>;
  /** The flags that point a reading command at it. */
  read: string[];
  /** The flags of `prune` and `rebuild`, if those differ. */
  upkeep?: string[];
  close?(): Promise<unknown>;
}

interface Store {
  name: StoreName;
  restore(fixture: Fixture, folder: string): Promise<Restored>;
  /** Whether it has read models outside the server, which `prune` and `rebuild` need. */
  hasReadModels: boolean;
}

const REBUILD_MS = 400_000;
const ORGANISATIONS = ['default', 'acme'] as const;
/** An hour after the second day's ticks, and well within the seven days for which an early event is kept. */
const OPENED_AT = MADE_AT + DAY_MS + DAY_MS / 24;

/** Opens a copy of each format's fixture with the current build, which it reaches only by its API and its command. */
export function describeStoredServer({ name: store, restore, hasReadModels }: Store) {
  describe.each(storedFormats())(`a killed server's data in ${store}, in %s`, (format) => {
    const fixture = new Fixture(format, store);
    const told: Told = JSON.parse(fixture.read('told.json').toString());
    const stories = storiesIn(format);
    const corrected = CORRECTED[format] ?? {};
    let folder: string;
    let world: World;
    let restored: Restored;
    let server: Launched | undefined;

    const as = (key: string) => new Caller(server!.url, key);
    const at = (organisation = 'default') => as(organisation === 'acme' ? told.keys.acme : STORED_KEY);
    const eddy = async (...args: string[]) =>
      JSON.parse((await run(process.execPath, [COMMAND, ...args, '--json'], { env: world.env })).stdout);
    const listOf = async (organisation?: string, flow?: string) =>
      (await at(organisation).client.runs.list({ flow, children: true, limit: 1000 })).items;
    const storedCall = (story: string, step: string) =>
      told.calls.findLast((call) => call.story === story && call.step === step);

    async function serve() {
      server = await launch(restored.serve, { ...world.env, ...restored.env });
      // Lists answer 503 while a cluster makes its read models again.
      const unlessUnavailable = (error: ApiError) => (error.status === 503 ? undefined : Promise.reject(error));
      await until('the lists', () => listOf().catch(unlessUnavailable), REBUILD_MS);
    }

    async function expectReplaysToAgree() {
      for (const organisation of ORGANISATIONS) {
        const { runs } = at(organisation).client;
        for (const { id } of await listOf(organisation)) {
          const replayed = runs.replay(id);
          if (corrected[id]) await expect(replayed).rejects.toThrow(corrected[id]);
          else expect(await replayed).toMatchObject({ id, status: (await runs.get(id)).status });
        }
      }
    }

    beforeAll(async () => {
      folder = newFolder('stored');
      world = new World(join(folder, 'world'), OPENED_AT);
      for (const { name, holds } of stories) world.set(name, { holding: holds });
      restored = await restore(fixture, folder);
    });

    afterAll(async () => {
      await server?.kill();
      await restored?.close?.();
      rmSync(folder, { recursive: true });
    });

    it('is listed, shown and replayed by the command', async () => {
      const { list, runs } = told.seen.default;
      const listed = await eddy('runs', '--children', '--limit', '1000', ...restored.read);
      expect(listed).toMatchObject(list.map(({ id, flow, status }) => ({ id, flow, status })));
      for (const command of ['show', 'replay'])
        expect(await eddy(command, 'long', ...restored.read)).toMatchObject(runs.long!.run);
    });

    describe('under a new server', () => {
      beforeAll(async () => {
        await serve();
        // The day that has passed moves these two on by itself.
        await at().reach('asleep', 'completed');
        await until('the missed ticks', async () => (await listOf('default', 'nightly')).length >= 6);
      });

      it.each(ORGANISATIONS)('shows the organisation %s as it was left', async (organisation) => {
        const { runs, list, vars, ...rest } = told.seen[organisation];
        const seen = await see(at(organisation).client);
        expect(seen).toMatchObject(rest);
        expect(seen.vars).toEqual(vars);
        const stood = list.filter(({ id }) => id !== 'asleep');
        const isNew = ({ id, flow }: (typeof list)[number]) => id === 'asleep' || (flow === 'nightly' && !runs[id]);
        expect(seen.list.filter((summary) => !isNew(summary))).toMatchObject(stood);
        for (const { id } of stood) {
          const { run, ...others } = runs[id]!;
          const uncompensated = LEFT_STANDING[format]?.[id] ?? run.uncompensated;
          expect(seen.runs[id]).toMatchObject({ ...others, run: { ...run, uncompensated } });
        }
      });

      it('replays each run as it was left', expectReplaysToAgree);

      it('shows the next retry of each run in a chain', async () => {
        const links = { chain: 'chain-1', 'chain-1': 'chain-2', 'chain-2': null, fixed: 'fixed-1', twice: 'twice-2' };
        const listed = Object.fromEntries((await listOf()).map(({ id, retried_by }) => [id, retried_by]));
        expect(listed).toMatchObject(links);
        for (const [id, retried_by] of Object.entries(links))
          expect(await at().client.runs.get(id)).toMatchObject({ id, retried_by });
      });

      it('knows each API key, with its organisation and role', async () => {
        expect(await as(told.keys.reader).client.me()).toMatchObject({ organisation: 'acme', role: 'read' });
        await expect(as(told.keys.revoked).client.me()).rejects.toMatchObject({ status: 401 });
        await expect(at('acme').client.runs.get('step')).rejects.toMatchObject({ code: 'unknown_run' });
      });

      it('holds the credits of unfinished runs, and keeps a run queued at the limit', async () => {
        const { client } = at('acme');
        const credits = { balance: 90, reserved: 20, spent: 10 };
        expect(await client.organisations.own()).toMatchObject({ credits, max_active_runs: 2 });
        expect((await client.runs.get('bill-4')).status).toBe('queued');
      });

      describe('once its runs are carried on and retried, and that server is killed too', () => {
        const asked = new Map<Story, string[]>();
        const sequelOf = (story: Story) => (story.retry ? `${story.name}-again` : lastRunOf(story));

        async function carryOn(story: Story) {
          const caller = at(story.organisation);
          world.set(story.name, { failing: story.failsLater });
          if (story.retry) await caller.client.runs.retry(story.retry, { id: sequelOf(story) });
          asked.set(story, await caller.finish(sequelOf(story)));
        }

        beforeAll(async () => {
          await Promise.all(stories.map(carryOn));
          for (const { id } of (await listOf('default', 'nightly')).reverse()) await at().finish(id);
          await server!.kill();
          await serve();
        });

        it.each(stories)('ends $name ($flow), and repeats only what had not succeeded', async (story) => {
          const { name, flow, organisation, ends, calls = [], asks = [] } = story;
          expect(await at(organisation).client.runs.get(sequelOf(story))).toMatchObject(ends);
          expect(asked.get(story)).toEqual(asks);
          const made = world.callsOf(name).map(({ step, idempotencyKey }) => {
            if (storedCall(name, step)?.idempotencyKey === idempotencyKey) return `${step} again`;
            return told.calls.some((call) => call.idempotencyKey === idempotencyKey) ? `${step}, key taken` : step;
          });
          // A basket's items run in parallel.
          expect(flow === 'basket' ? made.sort() : made).toEqual(calls);
        });

        it('goes on from the newest run of a chain, whichever run was named', async () => {
          const newest = { 'chain-root': 'chain-root-2', twice: 'twice-2', fixed: 'fixed-1' };
          const { runs } = at().client;
          for (const [name, id] of Object.entries(newest)) {
            const [source, retry] = [await runs.get(id), await runs.get(`${name}-again`)];
            expect([source.retried_by, retry.retry_of]).toEqual([retry.id, id]);
          }
        });

        it('tells each compensation the key of its step', () => {
          const undos = world.calls.filter(({ step }) => step.startsWith('undo '));
          const keys = undos.map(({ story, step }) => storedCall(story, step.slice('undo '.length))!.idempotencyKey);
          expect(undos.length).toBeGreaterThan(0);
          expect(undos.map(({ undoes }) => undoes)).toEqual(keys);
        });

        it('leaves no run unfinished, and replays each', async () => {
          for (const organisation of ORGANISATIONS)
            expect((await listOf(organisation)).filter((summary) => !hasEnded(summary))).toEqual([]);
          await expectReplaysToAgree();
        });

        it('settles the credits', async () => {
          const { credits } = await at('acme').client.organisations.own();
          expect(credits).toEqual({ balance: 80, reserved: 0, spent: 20 });
        });

        it('goes on with the schedule from its cursor', async () => {
          const { client } = at();
          const runs = await Promise.all((await listOf('default', 'nightly')).map(({ id }) => client.runs.get(id)));
          const fired = runs.map((run) => [Date.parse(run.scheduled_at!), run.outputs!.count]).sort();
          const due = [...told.ticks.slice(0, 2), ...told.ticks.map((tick) => tick + DAY_MS)];
          expect(fired).toEqual(due.map((tick, index) => [tick, index + 1]));
          const skipped = (await client.flows.skips('nightly')).items.map((skip) => Date.parse(skip.scheduled_at!));
          expect(skipped.reverse()).toEqual(told.ticks.slice(2));
        });

        it('knows the ids of events, and delivers each early event once, in order', async () => {
          const { client } = at();
          const start = (story: string, wait = 0) => client.runs.start('payment', { inputs: { story } }, { wait });
          for (const correlation of ['early', 'consumed']) {
            const repeat = { event: 'paid', correlation, data: 'a repeat', id: `bank-${correlation}` };
            expect(await client.emit(repeat)).toMatchObject({ repeated: true });
          }
          for (const cents of [1, LARGE.rows, 3]) expect((await start('early', 30)).outputs).toEqual({ cents });
          for (const correlation of ['early', 'consumed']) {
            const { id } = await start(correlation);
            await client.emit({ event: 'paid', correlation, data: 'the next' });
            expect((await client.runs.get(id, { wait: 30 })).outputs).toEqual({ cents: 'the next' });
          }
        });

        it('answers a repeated start with its run', async () => {
          const caller = at();
          expect(await caller.start('note', { inputs: { account: ACCOUNT } }, 'order')).toEqual({
            id: told.keyed.order,
          });
          expect(await caller.start('note', { inputs: { account: 1 } }, 'order')).toEqual({ code: 'conflict' });
          expect(await caller.start('note', { inputs: LARGE }, 'pruned')).toEqual({ code: 'pruned' });
          expect(await caller.deliver('delivery')).toEqual({ id: told.keyed.delivery });
        });

        it('starts new runs on the stored flows, secrets and variables', async () => {
          const caller = at();
          const { id } = await caller.start('signed', {});
          await caller.finish(id);
          const { outputs } = await caller.client.runs.get(id);
          expect(outputs).toMatchObject({ after: sha256(TOKENS.default), region: 'us' });
          expect(await caller.start('retired', {})).toEqual({ code: 'archived' });
        });

        if (hasReadModels)
          it('keeps all but the pruned runs through a prune and a rebuild', async () => {
            const { read, upkeep = read } = restored;
            const before = await listOf();
            const pruned = await eddy('prune', '--flow', 'booking', '--older-than', '0s', ...upkeep);
            await eddy('rebuild', ...upkeep);
            expect(pruned.runs).toBe(2);
            expect(await listOf()).toEqual(before.filter(({ id }) => !['undoing', 'charging'].includes(id)));
            expect((await at().client.runs.source('large')).inputs).toMatchObject(LARGE);
            await expectReplaysToAgree();
          });
      });
    });
  });
}
