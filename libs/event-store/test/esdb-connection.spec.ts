import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { openStore } from '#libs/event-store';
import { appendOf, hears, valuesOf } from './contract.js';
import { EsdbDouble } from './esdb-double/server.js';

let first: EsdbDouble;
let second: EsdbDouble;
let urls: string[];
const elect = (leader: EsdbDouble | undefined) => void (first.leader = second.leader = leader);

beforeEach(async () => {
  first = new EsdbDouble();
  second = new EsdbDouble(first.log);
  urls = await Promise.all([first.listen(), second.listen()]);
  elect(first);
});
afterEach(() => [first, second].forEach((node) => node.close()));

it('opens against a follower, and follows the leader when that changes', async () => {
  const [store, other] = await Promise.all([openStore(urls[1]!), openStore(urls[0]!)]);
  await Promise.all([hears(other, 'a'), store.append(appendOf('a', 0, 1))]);
  const heard = hears(other, 'b');
  elect(second);
  first.dropSubscriptions('error');
  expect(await valuesOf(other, 'a')).toEqual([1]);
  await Promise.all([heard, store.append(appendOf('b', 0, 2))]);
  await Promise.all([store.close(), other.close()]);
});

it('takes a URL as KurrentDB writes it', async () => {
  const store = await openStore(`kurrentdb+discover://127.0.0.1:${second.port}?tls=false&tlsVerifyCert=false`);
  expect(await store.head()).toBe('');
  await store.close();
});

it('lives through an election with no unhandled rejection', async () => {
  // The client fails a call slowly while it fails to find a leader for the next, so that the two overlap.
  const url = `esdb://127.0.0.1:${first.port},127.0.0.1:${second.port}?tls=false&maxDiscoverAttempts=2`;
  let calls = 0;
  first.fault = ({ method }) => {
    if (method !== 'append' || ++calls > 1) return undefined;
    elect(undefined);
    setTimeout(() => first.dropSubscriptions('error'), 100);
    setTimeout(() => elect(second), 600);
  };
  const { stdout } = await promisify(execFile)(process.execPath, [join(__dirname, 'fixtures/election.cjs'), url]);
  expect(stdout).toBe('stored\n');
});
