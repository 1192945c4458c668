import { readdirSync, statSync } from 'node:fs';
import { join, parse } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { isJsonObject } from '#libs/json';
import { parseData } from '#libs/flow';
import { DEFAULT_ORGANISATION, Refusal } from '#libs/runtime';
import { readText } from '#libs/sdk';
import { Lifecycle } from '../core/lifecycle.js';
import { Log } from '../core/log.js';
import { Tenants } from '../core/tenants.js';
import { checked } from '../schema/requests.js';
import { Settings } from '../settings.js';
import type { Catalogue, Draft } from './catalogue.js';
import { FlowRequest } from './flows.schemas.js';

/** The folder is polled, since file events are lost on mounted volumes and behind links. */
const POLL_MS = 250;
/** A file with none of these keys holds other data, such as a run's inputs. */
const FLOW_KEYS = ['do', 'nodes', 'edges', 'pipeline', 'inputs', 'outputs'];
const FLOW_FILE = /^[^.].*(?<!\.test)\.(yaml|yml|json)$/;

/** Commits the folder of `--flows` to the first organisation, and then each file that changes in it. */
@Injectable()
export class FlowFolder {
  constructor(
    private readonly settings: Settings,
    private readonly tenants: Tenants,
    private readonly lifecycle: Lifecycle,
    private readonly log: Log,
  ) {}

  async follow(): Promise<void> {
    const folder = this.settings.flows;
    if (folder === undefined) return;
    if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory())
      throw Refusal.of('usage', `--flows needs a folder, and ${folder} is not one.`);
    await this.tenants.of(DEFAULT_ORGANISATION).flows.syncWithHandlers();
    const stamp = this.#stamp(folder);
    await this.#commit(folder);
    void this.#poll(folder, stamp);
  }

  async #poll(folder: string, done: string): Promise<void> {
    const signal = this.lifecycle.stopping;
    let seen = done;
    let trouble = '';
    while (await sleep(POLL_MS, true, { signal }).catch(() => false)) {
      try {
        const before = seen;
        seen = this.#stamp(folder);
        // The folder must be still for one poll, so that a file is not read half written.
        if (seen === done || seen !== before) continue;
        await this.#commit(folder);
        done = seen;
        trouble = '';
      } catch (err) {
        if (trouble !== String(err) && !signal.aborted)
          this.log.error({ err }, `Cannot commit the flows in ${folder}.`);
        trouble = String(err);
      }
    }
  }

  /** A file that was refused may be valid once a worker has declared its handlers. */
  #stamp(folder: string): string {
    return stampOf(folder) + this.tenants.of(DEFAULT_ORGANISATION).flows.handlerChanges;
  }

  async #commit(folder: string): Promise<void> {
    const { flows } = this.tenants.of(DEFAULT_ORGANISATION);
    await flows.syncWithHandlers();
    const drafts = this.#read(folder);
    // An unchanged file is skipped, so that it undoes no commit made through the API.
    for (const [file, draft] of drafts) if (await flows.hasFile(draft)) drafts.delete(file);
    this.#dropInvalid(flows, drafts);
    for (const [file, draft] of drafts) {
      const { name, version, changed } = await flows.commitFile(draft, [...drafts.values()]);
      if (changed) this.log.info({ file, flow: name, version }, 'Committed a flow.');
    }
  }

  #read(folder: string): Map<string, Draft> {
    const drafts = new Map<string, Draft>();
    const files = new Map<string, string>();
    for (const file of filesIn(folder)) {
      try {
        const draft = draftOf(file);
        if (!draft) {
          this.log.info({ file }, `Passed over a file that is no flow, since it has none of ${FLOW_KEYS.join(', ')}.`);
          continue;
        }
        const other = files.get(draft.name);
        if (other) throw Refusal.of('conflict', `${other} already has the name ${draft.name}.`);
        files.set(draft.name, file);
        drafts.set(file, draft);
      } catch (error) {
        this.#refuse(file, error as Error);
      }
    }
    return drafts;
  }

  /** Drafts with errors of their own are dropped first, since their parents may be valid with the last good version. */
  #dropInvalid(flows: Catalogue, drafts: Map<string, Draft>): void {
    for (;;) {
      const all = [...drafts.values()];
      const invalid = [...drafts]
        .map(([file, draft]) => ({ file, compiled: flows.compile(draft, all) }))
        .filter(({ compiled }) => !compiled.ok);
      if (invalid.length === 0) return;
      const own = invalid.filter(({ compiled }) =>
        compiled.diagnostics.some(({ severity, file }) => severity === 'error' && file === undefined),
      );
      for (const { file, compiled } of own.length > 0 ? own : invalid) {
        this.#refuse(file, new Refusal(compiled.diagnostics));
        drafts.delete(file);
      }
    }
  }

  #refuse(file: string, { message }: Error): void {
    this.log.error({ file, problems: message.split('\n') }, 'A flow was not committed. Its last good version stays.');
  }
}

function filesIn(folder: string): string[] {
  return readdirSync(folder)
    .filter((name) => FLOW_FILE.test(name))
    .sort()
    .map((name) => join(folder, name));
}

function stampOf(folder: string): string {
  return JSON.stringify(
    filesIn(folder).map((file) => {
      const { ino, size, ctimeMs } = statSync(file, { throwIfNoEntry: false }) ?? {};
      return [file, ino, size, ctimeMs];
    }),
  );
}

function draftOf(file: string): Draft | undefined {
  const source = readText(file);
  const data = parseData(source);
  const stem = parse(file).name;
  const keys = 'value' in data && isJsonObject(data.value) ? data.value : {};
  if ('value' in data && !FLOW_KEYS.some((key) => key in keys)) return undefined;
  const own = keys.name;
  return { name: checked(FlowRequest, { name: typeof own === 'string' ? own : stem }).name, source, stem };
}
