import { undosOf, type Effect, type News, type RunState } from '#libs/engine';
import type { Mailboxes } from '../coordination/mailboxes.js';
import type { RunReader } from '../reading/run-reader.js';
import type { Admission } from './admission.js';
import { Calls, type CallServices } from './calls.js';
import { ChildLink, type OpenChild } from './child-link.js';
import { IsolationLink } from './isolation-link.js';
import type { Link, OwnedRun } from './link.js';
import type { Quarantine } from './quarantine.js';
import { VisitingLink } from './visiting-link.js';

type Linked = Exclude<Effect, { type: 'call' | 'queue' | 'none' }>;

/** Holds one service for each kind of effect. */
export interface EffectServices {
  calls: CallServices;
  openChild: OpenChild;
  quarantine: Quarantine;
  mailboxes: Pick<Mailboxes, 'visit'>;
  admission: Pick<Admission, 'visit'>;
  failureRuns: { start(state: RunState): Promise<void> };
  reader: Pick<RunReader, 'load'>;
}

/** Brings about what a run's stored state asks for. Asking twice for the same thing does it once. */
export class Effects {
  readonly calls: Calls;
  readonly #links = new Map<string, Link<Linked>>();
  #isStopped = false;

  constructor(
    private readonly services: EffectServices,
    private readonly run: OwnedRun,
  ) {
    this.calls = new Calls(services.calls, run);
  }

  /** Whether no effect is under way apart from calls. */
  get isQuiet(): boolean {
    for (const link of this.#links.values()) if (!link.isQuiet) return false;
    return true;
  }

  get isIdle(): boolean {
    if (!this.calls.isEmpty) return false;
    for (const link of this.#links.values()) if (!link.isIdle) return false;
    return true;
  }

  /** The steps of the run's children count too. */
  get hasStepsInFlight(): boolean {
    if (this.calls.inFlight > 0) return true;
    for (const link of this.#links.values()) if (link.hasStepsInFlight) return true;
    return false;
  }

  apply(effect: Effect): void {
    const { key } = effect;
    if (effect.type === 'call') return this.calls.apply(effect);
    if (effect.type === 'queue') return this.calls.queue(effect);
    const link = this.#links.get(key);
    if (effect.type === 'none') {
      this.calls.remove(key);
      void link?.stop();
      this.#links.delete(key);
      if (effect.convicted) this.services.quarantine.pardon();
    } else if (link) {
      link.update(effect);
    } else if (!this.#isStopped) {
      this.#links.set(key, this.#link(effect));
    }
  }

  notify(key: string): void {
    this.#links.get(key)?.notify?.();
  }

  /** Aborts what is in flight, and begins nothing more. Says whether the children have been put to sleep. */
  async stop(): Promise<boolean> {
    this.#isStopped = true;
    this.calls.abortAll();
    const stopping = Array.from(this.#links.values(), async (link) => link.stop());
    this.#links.clear();
    return !(await Promise.all(stopping)).includes(false);
  }

  #link(effect: Linked): Link<Linked> {
    const { run } = this;
    const { openChild, quarantine, mailboxes, admission, failureRuns, reader } = this.services;
    switch (effect.type) {
      case 'child':
        return new ChildLink(openChild, run, effect);
      case 'isolation':
        return new IsolationLink(quarantine, run, effect);
      case 'undos':
        return new VisitingLink(run, effect, async ({ key, child }): Promise<News> => {
          return { type: 'undos_read', key, ...undosOf(await reader.load(child)) };
        });
      case 'event':
        return new VisitingLink(run, effect, (wanted) => mailboxes.visit(run.state.start.id, wanted));
      case 'admission':
        return new VisitingLink(run, effect, async (wanted) => {
          const news = await admission.visit(run.state, wanted);
          // The run has left its gates by now, so the new run does not wait for it.
          if (wanted.stage === 'leaving' && run.state.owesFailureRun) await failureRuns.start(run.state);
          return news;
        });
    }
  }
}
