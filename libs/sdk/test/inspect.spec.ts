import { createEngine } from '#libs/sdk';

const flow: any = {
  name: 'laps',
  nodes: [
    { id: 'start', type: 'start' },
    { id: 'lap', type: 'loop', loop_mode: 'count', count: 2 },
    { id: 'a', type: 'step', handler: 'work' },
    { id: 'end', type: 'loop_end', loop_ref: 'lap' },
  ],
  edges: ['start -> lap', 'lap.iterate -> a -> end'],
};

it("feeds XState's inspector with the charts of a run, its loop and its ownership", async () => {
  const states = new Map<string, unknown[]>();
  const engine = createEngine({
    memory: true,
    handlers: { work: () => 1 },
    inspect: (event) => {
      if (event.type !== '@xstate.snapshot') return;
      // The inspector sends each snapshot on as JSON.
      expect(JSON.stringify((event.snapshot as any).context ?? {}).length).toBeLessThan(200);
      const { id } = event.actorRef as unknown as { id: string };
      states.set(id, [...new Set([...(states.get(id) ?? []), (event.snapshot as any).value])]);
    },
  });
  await engine.run(flow, { runId: 'r' }).finally(() => engine.close());
  expect(states.get('ownership r')).toEqual(['loading', 'claiming', 'owning', 'released']);
  expect([states.get('run r')!.at(-1), states.get('activation lap')!.at(-1)]).toEqual(['ended', 'closed']);
});

it("refuses the id of another flow's run, and carries on that of the same flow", async () => {
  const engine = createEngine({ memory: true, handlers: { work: () => 1 } });
  await engine.run(flow, { runId: 'r' });
  await expect(engine.run({ ...flow, name: 'other' }, { runId: 'r' })).rejects.toMatchObject({ code: 'conflict' });
  expect((await engine.run({ ...flow, description: 'Changed.' }, { runId: 'r' })).status).toBe('completed');
  await engine.close();
});
