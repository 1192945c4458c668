import { Stage, type StageOptions } from './stage.js';

/** One stage for a file's tests. A test fails if any of its pages logs an error or breaks the security policy. */
export function useStage(options?: StageOptions): () => Stage {
  let stage: Stage;
  beforeAll(async () => {
    stage = await Stage.start(options);
  });
  afterEach(async () => {
    const faults = stage.faults.splice(0);
    await stage.closePages();
    stage.faults.length = 0;
    expect(faults).toEqual([]);
  });
  afterAll(() => stage?.stop());
  return () => stage;
}
