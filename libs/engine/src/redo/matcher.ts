import { getKey, identityText, isJsonObject, sameJson, type Json, type JsonObject } from '#libs/json';
import type { PlanNode, SubflowNode } from '#libs/flow';
import type { Identity } from '../events.js';
import { plansFrom } from '../program.js';
import type { RunState } from '../state/run-state.js';
import { readsAny, retraces } from './origins.js';
import type { Past, Source } from './past.js';
import type { Precedent, Question } from './precedent.js';
import { sameButForTimes } from './run-times.js';

/** Decides whether a node asks for what the execution at its place asked for before. It serves one new run. */
export class Matcher {
  readonly #identities = new Map<string, Identity>();
  /** Caches, for each subflow node of an earlier run, whether the flows that it reaches are unchanged. */
  readonly #unchanged = new Map<SubflowNode, boolean>();

  /** `sources` are the earlier runs, oldest first. */
  constructor(private readonly sources: readonly Source[]) {}

  precedentOf(past: Past, question: Question): Precedent | undefined {
    const { status, result, redo, idempotencyKey: idempotency_key, unsure, undoFirst, node } = past;
    if (undoFirst) return { undo_first: undoFirst };
    if (status === 'withdrawn' || (status === 'void' && !redo)) return undefined;
    // A shared variable is no reason to repeat an effect, but a step that surely failed and an answer follow it.
    const mayHaveActed = node.type === 'subflow' || (node.type === 'step' && (result !== undefined || unsure === true));
    const { identity, former, same } = this.#compare(past, question, mayHaveActed);
    if (!redo) {
      if (!same) return undefined;
      if (!result) return { idempotency_key, unsure, checkpoint: past.checkpoint };
      const undo = sameJson(undoParamsOf(node), undoParamsOf(question.node)) ? past.undo : undefined;
      return { reuse: { outcome: result.outcome, output: result.output, made_by: identity, undo }, idempotency_key };
    }
    if (same && status === 'succeeded' && !redo.undone && this.#isUnchanged(past, question))
      return { reuse: { ...result!, child: redo.retry_of } };

    // A child compares its own steps' parameters, so it is redone even on other inputs or another flow.
    const alike = inputsAlike(past, question, this.#compare(past, question, false).former);
    const by_vars = inputsAlike(past, question, former).filter((name) => !alike.includes(name));
    return { redo: { ...redo, ...(alike.length > 0 && { alike }), ...(by_vars.length > 0 && { by_vars }) } };
  }

  /** Works out what the node would ask as the earlier run, and with `sharing`, under that run's shared variables too. */
  #compare(past: Past, question: Question, sharing: boolean): { identity: Identity; former?: Json; same: boolean } {
    const { state, node } = question;
    const { asked, trail } = past;
    const identity = { ...this.#identityOf(past.source, state, sharing), moment: past.moment };
    const former = sameJson(asked, question.asked) ? asked : question.askAs(identity);
    if (matches(past, asked, question, former)) return { identity, former, same: true };

    const differs = (root: 'inputs' | 'vars', before: JsonObject, now: JsonObject): boolean =>
      readsAny(
        trail!.origins,
        root,
        changedKeys(before, now).filter((key) => !Object.hasOwn(identity[root] ?? {}, key)),
      );
    const same =
      trail !== undefined &&
      retraces(state, node, trail) &&
      !differs('inputs', past.source.start.inputs, state.start.inputs) &&
      !differs('vars', past.source.vars, state.begun.vars);
    return { identity, former: same ? asked : former, same };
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
  #identityOf(source: Source, { start, begun }: RunState, sharing: boolean): Identity {
    const cached = `${source.start.id} ${sharing}`;
    const known = this.#identities.get(cached);
    if (known) return known;
    const starts = [...this.sources.slice(this.sources.indexOf(source)).map((each) => each.start), start];
    const isAlike = (name: string): boolean =>
      starts
        .slice(1)
        .every(
          ({ alike, by_vars, inputs }, index) =>
            alike?.includes(name) ||
            (sharing && by_vars?.includes(name)) ||
            sameJson(getKey(inputs, name), getKey(starts[index]!.inputs, name)),
        );
    const changed = Object.entries(source.start.inputs).filter(
      ([name, old]) => isAlike(name) && identityText(old) !== identityText(getKey(start.inputs, name) ?? null),
    );
    const identity: Identity = { ...source.identity };
    if (changed.length > 0) identity.inputs = Object.fromEntries(changed);
    const vars = sharing ? changedKeys(source.vars, begun.vars) : [];
    if (vars.length > 0)
      identity.vars = Object.fromEntries(
        vars.map((name) => [name, Object.hasOwn(source.vars, name) ? [source.vars[name]!] : []]),
      );
    this.#identities.set(cached, identity);
    return identity;
  }
}

/** Lists the inputs of a child that have changed, though in the earlier run's scope they would not have. */
function inputsAlike(past: Past, question: Question, former: Json | undefined): string[] {
  const [before, now] = [past.asked as JsonObject, question.asked as JsonObject];
  if (!isJsonObject(former)) return [];
  return changedKeys(before, now).filter((name) => matches(past, getKey(before, name), question, getKey(former, name)));
}

function changedKeys(before: JsonObject, now: JsonObject): string[] {
  return Object.keys({ ...before, ...now }).filter((key) => !sameJson(getKey(before, key), getKey(now, key)));
}

function undoParamsOf(node: PlanNode): Json | undefined {
  return node.type === 'step' ? node.compensate?.params : undefined;
}

/** Compares what was asked with what the node would ask in the earlier run's scope. */
function matches({ source, moment }: Past, asked: Json | undefined, { state }: Question, former?: Json): boolean {
  if (asked === undefined || former === undefined) return asked === former;
  if (sameJson(asked, former)) return true;
  const keepsTimes = state.program.clockReaders.length > 0;
  return keepsTimes && sameButForTimes(asked, [source.start.at, moment.now], former, [state.start.at, state.now]);
}
