import { LRUCache } from 'lru-cache';
import type { Commit, Flow, FlowSummary } from '#libs/client';
import { timeOf } from '#libs/engine';
import {
  compileFlow,
  inputsSchema,
  upcomingTicks,
  type Compilation,
  type HandlerDeclaration,
  type Plan,
  type PlanNode,
} from '#libs/flow';
import { firstEventOf, Refusal, SharedStream, type Streams } from '#libs/runtime';
import { InvalidFlow } from '../bus/problem.js';
import { standingSchedules, type StandingSchedule } from './standing-schedules.js';

export interface Draft {
  name: string;
  source: string;
  /** A parent may also name the flow by this, which is its file's name without the ending. */
  stem?: string;
}

/** A version of a flow. It holds what lists and triggers need of the plan, so that they compile nothing. */
export interface Committed extends Draft, Pick<Flow, 'version' | 'description' | 'inputs_schema' | 'outcomes'> {
  type: 'flow_committed';
  at: number;
  by: string;
  retention_days?: number;
  /** A pipeline has no start node. */
  start?: Extract<PlanNode, { type: 'start' }>;
}

/** A file of `--flows` has the text of a version that was committed through the API. */
type Matched = { type: 'file_matched' } & Pick<Committed, 'name' | 'stem' | 'version'>;

type CatalogueEvent = Committed | Matched | { type: 'flow_archived' | 'flow_restored'; name: string };

export interface Entry {
  latest: Committed;
  archived: boolean;
  /** The version that has the text last committed from the flow's file. */
  fileVersion?: number;
  schedules: ReadonlyMap<string, StandingSchedule>;
  /** The oldest version comes first. The sources of older versions stay in the store. */
  versions: (Pick<Committed, 'version' | 'at' | 'by'> & { revision: number })[];
}

export interface Compiled extends Compilation {
  /** The flow that each subflow's name stood for when this was compiled. */
  subflows: [name: string, found: Draft | undefined][];
  /** These two are true whenever the word is in the flow, so they may err towards true. */
  readsSecrets: boolean;
  readsQuery: boolean;
}

const COMPILED_KEPT = 500;

/** One organisation's flows, with all their versions. */
export class Catalogue extends SharedStream<CatalogueEvent> {
  handlerChanges = 0;
  /** The handlers were last refreshed when the catalogue had this revision. */
  #refreshedAt = 0;
  readonly #entries = new Map<string, Entry>();
  readonly #namesByStem = new Map<string, string>();
  readonly #older = new LRUCache<number, Committed>({ max: COMPILED_KEPT });
  readonly #compiled = new LRUCache<Committed, Compiled>({ max: COMPILED_KEPT });

  constructor(
    store: Streams,
    private readonly handlers: ReadonlyMap<string, HandlerDeclaration>,
    /** Learns of the handlers that workers have declared to other servers. */
    private readonly refreshHandlers: () => Promise<void> = () => Promise.resolve(),
  ) {
    super(store, 'flows');
  }

  /** Makes ready to compile a text that is not stored. */
  async syncWithHandlers(): Promise<void> {
    await Promise.all([this.sync(), this.refreshHandlers()]);
  }

  noteHandlersChanged(): void {
    this.handlerChanges += 1;
    this.#compiled.clear();
  }

  async all(): Promise<Entry[]> {
    await this.sync();
    return [...this.#entries.values()];
  }

  /** Finds a version of a flow, by default the latest. */
  async find(name: string, version?: number): Promise<{ entry: Entry; flow: Committed }> {
    await this.sync();
    const entry = this.#entries.get(name);
    if (!entry) throw Refusal.of('unknown_flow', `There is no flow named ${name}.`);
    const { latest, versions } = entry;
    if (version === undefined || version === latest.version) return { entry, flow: latest };
    const revision = versions[version - 1]?.revision;
    if (revision) return { entry, flow: this.#older.get(revision) ?? (await this.#read(revision)) };
    throw Refusal.of('unknown_version', `${name} has no version ${version}. Its latest is ${latest.version}.`);
  }

  /** Compiles a flow with the latest version of each subflow. The result is kept until a subflow changes. */
  compiled(flow: Committed): Compiled {
    const known = this.#compiled.get(flow);
    if (known?.subflows.every(([name, found]) => this.#subflow(name) === found)) return known;
    const compiled = this.compile(flow, [], true);
    this.#compiled.set(flow, compiled);
    return compiled;
  }

  /** `drafts` stand in for the flows of their names. Without a name of its own, a flow cannot be its own subflow. */
  compile(
    { name, source }: Partial<Draft> & { source: string },
    drafts: Draft[] = [],
    stored = false,
    handlers = this.handlers,
  ): Compiled {
    const subflows: Compiled['subflows'] = [];
    const compilation = compileFlow(source, {
      name,
      stored: stored || this.#isLatest(name, source),
      handlers,
      findFlow: (wanted) => {
        const draft = drafts.find((one) => one.name === wanted) ?? drafts.find((one) => one.stem === wanted);
        const found = draft ?? this.#subflow(wanted);
        subflows.push([wanted, found]);
        return found && { key: found.name, source: found.source, stored: this.#isLatest(found.name, found.source) };
      },
    });
    const { entry, plans = {} } = compilation.bundle ?? {};
    // A flow is known by the name that it was committed under, whatever its text says.
    for (const [key, plan] of Object.entries(plans)) plan.name = key === entry ? (name ?? plan.name) : key;
    const text = JSON.stringify(plans);
    return { ...compilation, subflows, readsSecrets: /\bsecret\b/.test(text), readsQuery: /\bquery\b/.test(text) };
  }

  /** With `base`, commits only if that is still the latest version, where 0 means none. `drafts` are committed with it. */
  async commit(draft: Draft, by: string, base?: number, drafts: Draft[] = [draft]): Promise<Commit> {
    const { name } = draft;
    await this.syncWithHandlers();
    const { bundle, subflows, readsSecrets, readsQuery, ...report } = this.compile(draft, drafts);
    if (!bundle) throw new InvalidFlow(report.diagnostics);
    const validation = { ...report, schedules: upcomingTicks(bundle, Date.now()) };
    for (;;) {
      const { version: latest = 0, source } = this.#entries.get(name)?.latest ?? {};
      if (source === draft.source) return { ...validation, name, version: latest, changed: false };
      if (base !== undefined && base !== latest)
        throw Refusal.of('stale_version', `${name} is at version ${latest}, and this change was made to ${base}.`);
      const version = latest + 1;
      const facts = factsOf(bundle.plans[bundle.entry]!);
      const revision = await this.append({ type: 'flow_committed', ...draft, version, at: Date.now(), by, ...facts });
      if (this.#entries.get(name)!.versions[latest]!.revision === revision)
        return { ...validation, name, version, changed: true };
    }
  }

  /** Tells whether a file has the text that was last committed from it, whatever the API has committed since. */
  async hasFile({ name, source }: Draft): Promise<boolean> {
    const version = this.#entries.get(name)?.fileVersion;
    return version !== undefined && (await this.find(name, version)).flow.source === source;
  }

  async commitFile(draft: Draft, drafts: Draft[]): Promise<Commit> {
    const commit = await this.commit(draft, '--flows', undefined, drafts);
    const { name, version } = commit;
    if (this.#entries.get(name)!.fileVersion !== version)
      await this.append({ type: 'file_matched', name, stem: draft.stem, version });
    return commit;
  }

  async setArchived(name: string, archived: boolean): Promise<Entry> {
    const { entry } = await this.find(name);
    if (entry.archived !== archived) await this.append({ type: archived ? 'flow_archived' : 'flow_restored', name });
    return entry;
  }

  /** A stored flow's handlers were declared before it was committed, so they are known from here on. */
  protected override async catchUp(): Promise<void> {
    await super.catchUp();
    const { revision } = this;
    if (revision !== this.#refreshedAt) await this.refreshHandlers();
    this.#refreshedAt = revision;
  }

  protected apply(event: CatalogueEvent): void {
    if (event.type === 'file_matched') return this.#noteFile(event);
    const entry = this.#entries.get(event.name);
    if (event.type === 'flow_restored' && entry!.archived)
      entry!.schedules = standingSchedules(entry!.latest.start, this.revision);
    if (event.type !== 'flow_committed') {
      entry!.archived = event.type === 'flow_archived';
      return;
    }
    const { name, version, at, by } = event;
    const versions = entry?.versions ?? [];
    // When two commits race for a version, the second is ignored here and tries again for the next.
    if (version !== versions.length + 1) return;
    versions.push({ version, at, by, revision: this.revision });
    const schedules = standingSchedules(event.start, this.revision, entry?.archived ? undefined : entry?.schedules);
    this.#entries.set(name, Object.assign(entry ?? { versions }, { latest: event, archived: false, schedules }));
    this.#noteFile(event);
  }

  /** Only a version that came from a file has a stem. */
  #noteFile({ name, stem, version }: Committed | Matched): void {
    if (stem === undefined) return;
    this.#namesByStem.set(stem, name);
    this.#entries.get(name)!.fileVersion = version;
  }

  /** Committing the text of the latest version again makes no new version, so that text counts as stored. */
  #isLatest(name: string | undefined, source: string): boolean {
    return name !== undefined && this.#entries.get(name)?.latest.source === source;
  }

  #subflow(name: string): Committed | undefined {
    return (this.#entries.get(name) ?? this.#entries.get(this.#namesByStem.get(name) ?? name))?.latest;
  }

  async #read(revision: number): Promise<Committed> {
    const flow = (await firstEventOf<Committed>(this.store, this.name, revision - 1))!;
    this.#older.set(revision, flow);
    return flow;
  }
}

export function summaryOf({ latest, archived }: Entry, flow: Committed = latest): FlowSummary {
  const { name, version, description, at, by, start } = flow;
  const triggers = [
    ...(start?.trigger === 'schedule' ? (['schedule'] as const) : []),
    ...(['webhook', 'kafka'] as const).filter((kind) => start?.[kind]),
  ];
  return { name, version, description, archived, committed_at: timeOf(at), committed_by: by, triggers };
}

function factsOf(
  plan: Plan,
): Pick<Committed, 'description' | 'inputs_schema' | 'outcomes' | 'start' | 'retention_days'> {
  const ends = plan.nodes.flatMap((node) => (node.type === 'end' && node.outcome ? [node.outcome] : []));
  return {
    description: plan.description ?? null,
    inputs_schema: inputsSchema(plan),
    retention_days: plan.retention_days,
    outcomes: [...new Set(ends)].filter((outcome) => !['ok', 'success', 'failure'].includes(outcome)),
    start: plan.nodes.find((node) => node.type === 'start'),
  };
}
