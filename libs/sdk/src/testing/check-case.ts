import type { RunView } from '#libs/engine';
import { getKey, isJsonObject, type Json, type JsonObject, type JsonPath } from '#libs/json';
import { OTHER_OUTCOMES, outcomesOf, YEAR_SECONDS } from '#libs/flow';
import type { OutsideEvent } from '#libs/runtime';
import { advice, type Checker } from './checker.js';
import { nameOfKey, type Named } from './node-names.js';
import type { Subject } from './subject.js';
import type { Decision, Expectation, FlowCase, Mock } from './types.js';

export type CheckedMock = Mock & { output?: Json };

export interface CheckedCase {
  name: string | undefined;
  inputs: Json | undefined;
  mocks: Map<string, CheckedMock[]>;
  real: Set<string>;
  approvals: Map<string, CheckedAnswer>;
  events: OutsideEvent[];
  vars: JsonObject;
  previous: JsonObject | undefined;
  startedAt: number;
  expect: JsonObject;
}

type CheckedAnswer = { decision: Decision; payload: Json; by?: string; on_behalf_of?: string };

const STARTED_AT = '2000-01-01T00:00:00Z';
const INSTANT = /^\d{4}-\d\d-\d\d(?:T[\d:.]+(?:Z|[+-]\d\d:\d\d))?$/;

/** The compiler holds these lists to their types. */
const keysOf = <T>(keys: Record<keyof T, 0>): string[] => Object.keys(keys);
// prettier-ignore
const CASE_KEYS = keysOf<FlowCase>({
  name: 0, inputs: 0, mocks: 0, real: 0, approvals: 0, events: 0, vars: 0, previous: 0, started_at: 0, expect: 0,
});
const MOCK_KEYS = keysOf<Mock>({ output: 0, outcome: 0, error: 0, seconds: 0 });
// prettier-ignore
const EXPECT_KEYS = keysOf<RunView & Expectation>({
  status: 0, outcome: 0, outputs: 0, vars: 0, error: 0, calls: 0, steps: 0, waiting: 0, halted_reason: 0, halted_at: 0,
  usage: 0, uncompensated: 0, waits_again: 0, started_at: 0, ended_at: 0, id: 0, flow: 0, labels: 0, retry_of: 0, retried_by: 0, parent: 0, version: 0,
  paused_before: 0, breakpoints: 0, stopping: 0, scheduled_at: 0, revision: 0,
});

const CALLER = 'step, compensation or notice';

/** What a name may stand for in each part of a case. */
const KINDS = {
  [CALLER]: ({ call }: Named) => call !== undefined,
  approval: ({ node, call }: Named) => node.type === 'approval' && call === undefined,
  node: () => true,
};

/** Checks a case against its flow. What it gives is sound only if the checker has no problem to conclude with. */
export function checkCase(checker: Checker, subject: Subject, given: Json, path: JsonPath): CheckedCase {
  return new CaseChecker(checker, subject).case(given, path);
}

class CaseChecker {
  constructor(
    private readonly check: Checker,
    private readonly subject: Subject,
  ) {}

  case(given: Json, path: JsonPath): CheckedCase {
    const { check } = this;
    const written = check.mapping(given, path, CASE_KEYS);
    const at = (key: keyof FlowCase): [Json | undefined, JsonPath] => [written[key], [...path, key]];
    const mocks = this.entries(...at('mocks'), (name, value, place) => this.mocks(name, value, place));
    return {
      name: check.optionalText(...at('name')),
      inputs: written.inputs ?? undefined,
      mocks,
      real: new Set(this.items(...at('real'), (name, place) => this.real(name, place, mocks))),
      approvals: this.entries(...at('approvals'), (key, value, place) => this.approval(key, value, place)),
      events: this.items(...at('events'), (value, place) => this.event(value, place)),
      vars: check.mapping(...at('vars')),
      previous: (written.previous ?? null) === null ? undefined : check.mapping(...at('previous')),
      startedAt: this.instant(...at('started_at')),
      expect: this.expectation(...at('expect')),
    };
  }

  private mocks(name: string, value: Json, path: JsonPath): CheckedMock[] {
    const callers = this.find(name, path, CALLER);
    const read = (mock: Json, place: JsonPath): CheckedMock => this.mock(mock, place, callers);
    return Array.isArray(value) ? this.items(value, path, read, 1) : [read(value, path)];
  }

  private mock(value: Json, path: JsonPath, callers: Named[]): CheckedMock {
    const { check } = this;
    const written = check.mapping(value, path, MOCK_KEYS);
    const { output, seconds = 0 } = written;
    const outcome = check.optionalText(written.outcome, [...path, 'outcome']);
    const error = check.optionalText(written.error, [...path, 'error']);
    if (typeof seconds !== 'number' || seconds < 0 || seconds > YEAR_SECONDS) {
      check.mistyped(seconds, [...path, 'seconds'], 'a number from 0 to a year');
    }
    if (outcome !== undefined && outcome !== 'failure' && error !== undefined) {
      check.refuse([...path, 'outcome'], 'cannot go with "error", which takes the outcome failure. Remove one.');
    } else if (outcome !== undefined) {
      for (const caller of callers) this.outcome(outcome, [...path, 'outcome'], caller);
    }
    return { output, outcome, error, seconds: seconds as number };
  }

  /** Where the handler is not loaded, the step's edges are all that tells its outcomes. */
  private outcome(outcome: string, path: JsonPath, { plan, node, call }: Named): void {
    const declared = getKey(plan.handlers, call!.handler)?.outcomes;
    const wired = call === node ? Object.keys(node.edges).filter((name) => name !== OTHER_OUTCOMES) : [];
    const outcomes = outcomesOf({ type: 'step' }, declared ?? wired);
    if (outcomes.includes(outcome)) return;
    const unloaded = declared ? '' : ` For one that the flow does not name, load the handler "${call!.handler}".`;
    const problem = `is "${outcome}", which is not an outcome of ${node.id}. ${advice(outcome, outcomes)}${unloaded}`;
    this.check.refuse(path, problem, 'unknown_outcome');
  }

  private real(value: Json, path: JsonPath, mocks: ReadonlyMap<string, unknown>): string {
    const name = this.check.text(value, path);
    if (mocks.has(name)) this.check.refuse(path, `is "${name}", which also has a mock. Remove one of the two.`);
    for (const { call } of this.find(name, path, CALLER)) {
      if (this.subject.registry.has(call!.handler)) continue;
      const problem = `needs the handler "${call!.handler}". Give the module that has it (--handlers).`;
      this.check.refuse(path, problem, 'unknown_handler');
    }
    return name;
  }

  private approval(key: string, value: Json, path: JsonPath): CheckedAnswer {
    this.find(nameOfKey(key), path, 'approval');
    const long = isJsonObject(value) && this.check.mapping(value, path, ['decision', 'payload', 'by', 'on_behalf_of']);
    const { decision, payload = null, by, on_behalf_of }: JsonObject = long || { decision: value };
    if (decision !== 'approved' && decision !== 'rejected') {
      this.check.mistyped(decision, long ? [...path, 'decision'] : path, 'approved or rejected');
    }
    const name = (given: Json | undefined, field: string): string | undefined =>
      given === undefined ? undefined : this.check.text(given, [...path, field]);
    return {
      decision: decision as Decision,
      payload,
      by: name(by, 'by'),
      on_behalf_of: name(on_behalf_of, 'on_behalf_of'),
    };
  }

  private event(value: Json, path: JsonPath): OutsideEvent {
    const { check } = this;
    const { event, correlation = '', data, id } = check.mapping(value, path, ['event', 'correlation', 'data', 'id']);
    return {
      event: check.text(event, [...path, 'event']),
      correlation: check.text(correlation, [...path, 'correlation']),
      data,
      id: check.optionalText(id, [...path, 'id']),
    };
  }

  private instant(value: Json | undefined, path: JsonPath): number {
    const text = value ?? STARTED_AT;
    const time = typeof text === 'string' && INSTANT.test(text) ? Date.parse(text) : NaN;
    if (!(time >= 0)) this.check.mistyped(value, path, `a time since 1970 with its zone, such as ${STARTED_AT}`);
    return time;
  }

  private expectation(value: Json | undefined, path: JsonPath): JsonObject {
    const expect = this.check.mapping(value, path, EXPECT_KEYS);
    this.entries(expect.calls, [...path, 'calls'], (name, count, place) => {
      this.find(name, place, CALLER);
      if (!Number.isInteger(count)) this.check.mistyped(count, place, 'a number of attempts');
    });
    if (!Array.isArray(expect.steps)) {
      this.entries(expect.steps, [...path, 'steps'], (key, _, place) => this.stepKey(key, place));
    }
    return expect;
  }

  private stepKey(key: string, path: JsonPath): void {
    const name = nameOfKey(key);
    if (this.find(name, path, 'node').length === 0 || this.subject.names.exact(name)) return;
    this.check.refuse(path, `is in a subflow. Put that node's key before it, as in "child/${key}".`, 'unknown_node');
  }

  private find(name: string, path: JsonPath, kind: keyof typeof KINDS): Named[] {
    const { names } = this.subject;
    const found = names.find(name).filter(KINDS[kind]);
    if (found.length > 0) return found;
    const fix = advice(name.slice(name.lastIndexOf('/') + 1), names.all(KINDS[kind]));
    this.check.refuse(path, `names no ${kind} of ${names.entry.name}. ${fix}`, 'unknown_node');
    return [];
  }

  private entries<T>(
    value: Json | undefined,
    path: JsonPath,
    read: (key: string, value: Json, path: JsonPath) => T,
  ): Map<string, T> {
    const written = Object.entries(this.check.mapping(value, path));
    return new Map(written.map(([key, item]) => [key, read(key, item, [...path, key])]));
  }

  private items<T>(value: Json | undefined, path: JsonPath, read: (value: Json, path: JsonPath) => T, least = 0): T[] {
    return this.check.list(value, path, least).map((item, index) => read(item, [...path, index]));
  }
}
