import type { LiveEvent } from '#libs/client';
import { Signal } from '../shell/signal.js';
import { brief } from './words.js';

type Report = Extract<LiveEvent, { event: 'step_progress' }>['data'];

const STEPS_KEPT = 500;
const CHARACTERS_KEPT = 20_000;
const LINE_LENGTH = 500;

/** Gathers what steps report with `ctx.progress`, as a text for each step. The server stores none of it. */
export class StepReports {
  /** This counts the reports, so that only what shows them is drawn again. */
  readonly count = new Signal(0);
  readonly #steps = new Map<string, { last: Report; text: string }>();

  textOf(key: string): string | undefined {
    return this.#steps.get(key)?.text;
  }

  add(report: Report): void {
    const { key, attempt, index, revision, data } = report;
    const known = this.#steps.get(key);
    // A feed that connects again repeats the recent reports.
    if (known && (revision - known.last.revision || index - known.last.index) <= 0) return;
    const earlier = known && attempt === known.last.attempt && index > known.last.index ? known : undefined;
    let text = earlier?.text ?? '';
    if (index > (earlier?.last.index ?? -1) + 1) text = withLine(text, '…');
    // Texts run on, as a model's tokens do.
    text = typeof data === 'string' ? text + data : withLine(text, brief(data, LINE_LENGTH));
    if (text.length > CHARACTERS_KEPT) text = `…${text.slice(-CHARACTERS_KEPT).toWellFormed()}`;
    this.#steps.delete(key);
    this.#steps.set(key, { last: report, text });
    if (this.#steps.size > STEPS_KEPT) this.#steps.delete(this.#steps.keys().next().value!);
    this.count.set(this.count.get() + 1);
  }
}

function withLine(text: string, line: string): string {
  return `${text}${text === '' || text.endsWith('\n') ? '' : '\n'}${line}\n`;
}
