import type { RunView, StepView } from '#libs/engine';
import type { JsonObject } from '#libs/json';
import type { EngineOptions } from '../engine-options.js';

/** What one attempt comes to. */
export interface Mock {
  output?: unknown;
  /** Default `success`. */
  outcome?: string;
  /** Alone, the handler threw this. With `output` or `outcome: failure`, it reported this failure. */
  error?: string;
  /** How long the attempt takes on the virtual clock. Past the step's `timeout_seconds`, it times out. */
  seconds?: number;
}

export type Decision = 'approved' | 'rejected';

type Subset<T> = T extends readonly (infer Item)[]
  ? readonly Subset<Item>[]
  : JsonObject extends T
    ? unknown
    : T extends object
      ? { [Key in keyof T]?: Subset<T[Key]> }
      : T;

/** Mappings match on the keys given, lists item by item, and null also matches what is absent. */
export type Expectation = Subset<Omit<RunView, 'steps'>> & {
  /** Attempts, by node. */
  calls?: Record<string, number>;
  /** By key, or all of them in order of starting. */
  steps?: Record<string, Subset<StepView> | null> | Subset<StepView[]>;
};

export interface FlowCase {
  name?: string;
  inputs?: unknown;
  /** By node: an attempt each, and the last repeats. */
  mocks?: Record<string, Mock | readonly Mock[]>;
  /** The nodes whose handlers are really called. */
  real?: readonly string[];
  /** By key or node. */
  approvals?: Record<string, Decision | { decision: Decision; payload?: unknown; by?: string; on_behalf_of?: string }>;
  events?: readonly { event: string; correlation?: string | number | boolean; data?: unknown; id?: string }[];
  /** The variables that all flows share. */
  vars?: Record<string, unknown>;
  /** What `run.previous` holds. */
  previous?: Record<string, unknown>;
  /** Where the virtual clock starts, in ISO 8601. */
  started_at?: string;
  expect?: Expectation;
}

export type FlowTestOptions = Pick<
  EngineOptions,
  'handlers' | 'flows' | 'allowEnv' | 'allowRead' | 'environment' | 'log'
>;

/** One attempt that a case made, mocked or real. */
export interface CallMade {
  /** As `mocks` would name it in full: `charge`, `charge:undo`, `ask:notify`, `child/charge`. */
  node: string;
  key: string;
  attempt: number;
  handler: string;
  /** Those that use `secret()`, `env()` or `file()` are still templates. */
  params: JsonObject;
}

export interface FlowTestResult {
  run: RunView & { steps: StepView[] };
  /** In order of starting. */
  calls: CallMade[];
}

export interface TestFileReport {
  file: string;
  /** The path of the flow's file. */
  flow: string;
  cases: { name: string; passed: boolean; differences: string[] }[];
}
