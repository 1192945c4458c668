import { getKey, identityText, isJsonObject, sameJson, type Json, type JsonObject } from '#libs/json';
import type { SubflowNode } from '#libs/flow';
import type { Identity, RunStarted } from '../events.js';
import { plansFrom } from '../program.js';
import type { Past, Source } from './past.js';
import type { Precedent, Question } from './precedent.js';
import { sameButForTimes } from './run-times.js';

/** Decides whether a node asks for what the execution at its place asked for before. It serves one new run. */
export class Matcher {
  readonly #identities = new Map<Source, Identity>();
  /** Caches, for each subflow node of an earlier run, whether the flows that it reaches are unchanged. */
  readonly #unchanged = new Map<SubflowNode, boolean>();

  /** `sources` are the earlier runs, oldest first. */
  constructor(private readonly sources: readonly Source[]) {}

  precedentOf(past: Past, question: Question): Precedent | undefined {
    const { status, result, redo, idempotencyKey: idempotency_key, unsure } = past;
    if (status === 'withdrawn' || (status === 'void' && !redo)) return undefined;
    const identity = { ...this.#identityOf(past.source, question.state.start), moment: past.moment };
    const former = sameJson(past.asked, question.asked) ? past.asked : question.askAs(identity);
    const same = matches(past, past.asked, question, former);
    if (!redo) {
      if (!same) return undefined;
      if (!result) return { idempotency_key, unsure, checkpoint: past.checkpoint };
      return { reuse: { outcome: result.outcome, output: result.output, made_by: identity }, idempotency_key };
    }
    if (same && status === 'succeeded' && !redo.undone && this.#isUnchanged(past, question))
      return { reuse: { ...result!, child: redo.retry_of } };

    // A child compares its own steps' parameters, so it is redone even on other inputs or another flow.
    const [before, now] = [past.asked as JsonObject, question.asked as JsonObject];
    const alike = Object.keys(isJsonObject(former) ? now : {}).filter((name) => {
      const old = getKey(before, name);
      return !sameJson(old, now[name]) && matches(past, old, question, getKey(former as JsonObject, name));
    });
    return { redo: alike.length > 0 ? { ...redo, alike } : redo };
  }

  #isUnchanged({ node, source }: Past, question: Question): boolean {
    const old = node as SubflowNode;
    let unchanged = this.#unchanged.get(old);
    if (unchanged === undefined) {
      const plans = plansFrom(question.state.program.bundle, (question.node as SubflowNode).flow);
      this.#unchanged.set(old, (unchanged = sameJson(plansFrom(source.program.bundle, old.flow), plans)));
    }
    return unchanged;
  }

  /**
   * The identity includes the inputs that have changed since that run only through its parents' identities, or from digits
   * as text into the same integer.
   */
  #identityOf(source: Source, start: RunStarted): Identity {
    const known = this.#identities.get(source);
    if (known) return known;
    const starts = [...this.sources.slice(this.sources.indexOf(source)).map((each) => each.start), start];
    const isAlike = (name: string): boolean =>
      starts
        .slice(1)
        .every(
          ({ alike, inputs }, index) =>
            alike?.includes(name) || sameJson(getKey(inputs, name), getKey(starts[index]!.inputs, name)),
        );
    const changed = Object.entries(source.start.inputs).filter(
      ([name, old]) => isAlike(name) && identityText(old) !== identityText(getKey(start.inputs, name) ?? null),
    );
    const identity = changed.length > 0 ? { ...source.identity, inputs: Object.fromEntries(changed) } : source.identity;
    this.#identities.set(source, identity);
    return identity;
  }
}

/** Compares what was asked with what the node would ask in the earlier run's scope. */
function matches({ source, moment }: Past, asked: Json | undefined, { state }: Question, former?: Json): boolean {
  if (asked === undefined || former === undefined) return asked === former;
  if (sameJson(asked, former)) return true;
  const keepsTimes = state.program.clockReaders.length > 0;
  return keepsTimes && sameButForTimes(asked, [source.start.at, moment.now], former, [state.start.at, state.now]);
}
