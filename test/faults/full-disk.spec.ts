import { spawnSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { Tally } from './tally.js';

/** A mount in a namespace of its own is seen by nobody else, and goes with its process. */
const NAMESPACE = ['unshare', '--map-root-user', '--mount'];
const canMount =
  spawnSync(NAMESPACE[0]!, [...NAMESPACE.slice(1), 'mount', '-t', 'tmpfs', 'tmpfs', tmpdir()]).status === 0;

/** The data is on a disk of this size while the command runs, and is then moved to one with room. */
function onSmallDisk(tally: Tally, kibibytes: number) {
  mkdirSync(tally.box.path('small'));
  const script = `mount -t tmpfs -o size=${kibibytes}k tmpfs small && "$@"; code=$?; cp -R small/data .; exit $code`;
  return { wrapper: [...NAMESPACE, 'sh', '-c', script, 'sh'], data: 'small/data' };
}

function withFileLimit(_: Tally, kibibytes: number) {
  return { wrapper: ['sh', '-c', `ulimit -f ${kibibytes * 2} && exec "$@"`, 'sh'] };
}

const LIMITS = { 'a limit on file size': withFileLimit, ...(canMount && { 'a small disk': onSmallDisk }) };

describe.each(Object.entries(LIMITS))('with %s', (_, limited) => {
  it.each([
    [8, false],
    [400, true],
  ])('of %i KiB, it says that the disk is full, and finishes once there is room', async (kibibytes, begins) => {
    const tally = new Tally(300);
    const { code, stdout, said } = await tally.run('r', limited(tally, kibibytes)).ended;
    expect([code, stdout + said, tally.calls.size > 0]).toEqual([2, expect.stringMatching(/disk.* full/), begins]);
    await tally.audit();
    const reply = await tally.run('r').ended;
    await tally.audit();
    await tally.expectWhole('r', reply);
  });
});

(canMount ? it : it.skip)(
  'keeps its results while the disk is full for a moment, and calls no step twice',
  async () => {
    const tally = new Tally(60);
    const reply = await tally.run('r', { ...onSmallDisk(tally, 8192), inputs: { fill_at: 20 } }).ended;
    await tally.audit();
    await tally.expectWhole('r', reply);
    expect([reply.said, Math.max(...tally.calls.values())]).toEqual(['ENOSPC\n', 1]);
  },
);
