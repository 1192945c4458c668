import { below, WHOLE_FLOW, type Report } from './diagnostic.js';

export const LABELS_MAX = 32;
export const LABEL_VALUE_MAX = 256;
export const LABEL_NAME = /^[A-Za-z][\w./-]{0,62}$/;
export const LABEL_NAME_RULE = 'must be up to 63 letters, digits, "_", ".", "/" and "-", with a letter first';

/** Shortens a value to the limit, and leaves no half of a surrogate pair at the cut. */
export function cutLabel(value: string): string {
  return value.length <= LABEL_VALUE_MAX ? value : value.slice(0, LABEL_VALUE_MAX).replace(/[\ud800-\udbff]$/, '');
}

export function checkLabelCount(labels: object = {}, report: Report): void {
  if (Object.keys(labels).length <= LABELS_MAX) return;
  report.error('schema', below(WHOLE_FLOW, 'labels'), `A flow may have at most ${LABELS_MAX} labels.`);
}
