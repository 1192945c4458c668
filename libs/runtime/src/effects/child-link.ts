import {
  secretsReadOf,
  waitingAt,
  waitingOf,
  type ChildEffect,
  type Command,
  type RunState,
  type WaitingEntry,
} from '#libs/engine';
import type { StoreError } from '#libs/event-store';
import { Refusal } from '../refusal.js';
import { isTransient, retryTransient } from '../streams/streams.js';
import type { Link, OwnedRun } from './link.js';

/** What a parent needs of a child that this process hosts. */
export interface ChildRun {
  readonly state: RunState;
  readonly error: Error | undefined;
  readonly isStored: boolean;
  readonly isOwned: boolean;
  readonly isGone: boolean;
  readonly hasParent: boolean;
  readonly isAtRest: boolean;
  readonly maySleep: boolean;
  readonly hasStepsInFlight: boolean;
  /** The child then stays in memory and calls `onChange`, until the function that this gives is called. */
  attachParent(onChange: () => void): () => void;
  /** Gives the command's revision in the child's inbox. */
  send(command: Command): Promise<number>;
  release(): Promise<boolean>;
}

/** Starts the child that a subflow asks for, or carries the child on. */
export type OpenChild = (parent: RunState, effect: ChildEffect, passive: boolean) => Promise<ChildRun>;

/** Keeps a subflow's child running, and tells the parent what the child waits for and how it ends. */
export class ChildLink implements Link<ChildEffect> {
  #child: ChildRun | undefined;
  #detach: (() => void) | undefined;
  #isStopped = false;
  /** The revision of the last command in the child's inbox. It is infinite while the command is being stored. */
  #commandRevision = 0;
  /** What the parent has been told: whether the child is idle, and the keys that the child waits at. */
  #toldIdle: boolean;
  readonly #waiting: Set<string>;
  readonly #waitingChanges = new Set<string>();

  constructor(
    private readonly openChild: OpenChild,
    private readonly parent: OwnedRun,
    private effect: ChildEffect,
  ) {
    this.#toldIdle = effect.idle;
    this.#waiting = new Set(effect.waiting.keys());
    this.#attach();
  }

  get isQuiet(): boolean {
    return this.#child?.isAtRest === true && !this.#awaitsCommand;
  }

  /** A child that another process owns could end at any time, with nobody to wake its parent. */
  get isIdle(): boolean {
    return this.#child?.maySleep === true && !this.#awaitsCommand;
  }

  get hasStepsInFlight(): boolean {
    return this.#child?.hasStepsInFlight === true;
  }

  update(effect: ChildEffect): void {
    this.effect = effect;
    if (!this.#command || this.#awaitsCommand) return;
    this.#commandRevision = Infinity;
    const send = async (): Promise<number> => {
      const command = this.#command;
      return command ? this.#child!.send(command) : 0;
    };
    retryTransient(send, this.#keepTrying).then(
      (revision) => {
        this.#commandRevision = revision;
        if (!this.#isStopped && this.#child) this.#report(this.#child);
      },
      (error) => this.#fail(error),
    );
  }

  stop(): Promise<boolean> | undefined {
    this.#isStopped = true;
    // A child is never left running without the parent that must hear of it.
    const released = this.#child?.release();
    this.#detach?.();
    return released;
  }

  get #awaitsCommand(): boolean {
    const { inboxRead, ending } = this.#child!.state;
    return inboxRead < this.#commandRevision && !ending;
  }

  get #command(): Command | undefined {
    const child = this.#child;
    return child?.isStored && !child.isGone && !child.state.ending ? commandFor(this.effect, child.state) : undefined;
  }

  #attach(): void {
    this.#detach?.();
    this.#child = undefined;
    const { state, passive } = this.parent;
    retryTransient(
      async () => (this.#isStopped ? undefined : this.openChild(state, this.effect, passive)),
      this.#keepTrying,
    )
      .then((child) => {
        if (!child) return;
        // The parent may have been claimed again meanwhile, and a child that is at work for it must not be interrupted.
        if (this.#isStopped) return void (child.hasParent || child.isOwned || child.release());
        this.#child = child;
        this.#detach = child.attachParent(() => this.#isStopped || this.#report(child));
        this.#report(child);
      })
      .catch((error) => this.#fail(error));
  }

  readonly #keepTrying = (error: StoreError): boolean => !this.#isStopped && this.parent.keepTrying(error);

  #fail(error: unknown): void {
    if (this.#isStopped) return;
    const isFinal =
      error instanceof Refusal && (error.code === 'invalid_input' || (error.code === 'pruned' && !this.#child));
    if (!isFinal) return this.parent.fail(error);
    // No child can be made from these inputs, or without the child that it redoes, however often the parent is carried on.
    const ending = { status: 'refused', error: { code: error.code, message: error.message } } as const;
    this.parent.submit({ type: 'child_ended', key: this.effect.key, ending, credits: 0 });
  }

  #report(child: ChildRun): void {
    const { error } = child;
    if (isTransient(error)) {
      if (child.isGone) this.#attach();
      else this.parent.keepTrying(error);
      return;
    }
    if (error) return this.#fail(error);
    if (!child.isStored) return;
    const { key } = this.effect;
    const { ending, credits, isWaiting: idle } = child.state;
    if (ending)
      return this.parent.submit({
        type: 'child_ended',
        key,
        ending,
        credits,
        ...leftBy(child.state),
        secrets: secretsReadOf(child.state),
      });
    if (child.isGone) return this.#attach();
    this.update(this.effect);

    const { added, removed } = this.#takeChanges(child.state);
    if (idle === this.#toldIdle && added.length + removed.length === 0) return this.parent.refresh();
    this.#toldIdle = idle;
    this.parent.submit({ type: 'child_reported', key, idle, added, removed, credits });
  }

  /** Only a state that the link has not seen before is compared in full, since a child may wait for thousands of answers. */
  #takeChanges(state: RunState): { added: WaitingEntry[]; removed: string[] } {
    const changes = this.#waitingChanges;
    if (state.waitingChanges !== changes) {
      state.waitingChanges = changes;
      for (const key of [...this.#waiting, ...waitingOf(state).map(({ key }) => key)]) changes.add(key);
    }
    const added: WaitingEntry[] = [];
    const removed: string[] = [];
    for (const key of changes) {
      const entry = waitingAt(state, key);
      if (entry && !this.#waiting.has(key)) added.push(entry);
      if (entry) this.#waiting.add(key);
      else if (this.#waiting.delete(key)) removed.push(key);
    }
    changes.clear();
    return { added, removed };
  }
}

function leftBy({ uncompensated, unsure, compensated, ending }: RunState): {
  uncompensated?: string[];
  unsure?: string[];
  compensated?: true;
} {
  return {
    ...(uncompensated.length > 0 && { uncompensated }),
    ...(unsure.size > 0 && ending?.status === 'completed' && { unsure: [...unsure] }),
    ...(compensated && { compensated }),
  };
}

/** Gives the command that would make the child as its parent wants it. */
function commandFor({ cancel, pause }: ChildEffect, child: RunState): Command | undefined {
  const { phase, pause: paused, aborted } = child;
  if (phase === 'settling') return undefined;
  // A child that is stopping already may still have signals to fire.
  if (cancel) return phase !== 'unwinding' || !(aborted || cancel.gently) ? cancel : undefined;
  if (pause) return phase === 'running' ? { type: 'pause_requested', by_parent: true } : undefined;
  return paused?.by_parent ? { type: 'resume_requested' } : undefined;
}
