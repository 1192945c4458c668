import type { ReactNode } from 'react';

const RELATIVE = new Intl.RelativeTimeFormat('en', { numeric: 'auto' });
const UNITS = [
  ['year', 31_536_000],
  ['month', 2_592_000],
  ['day', 86_400],
  ['hour', 3600],
  ['minute', 60],
] as const;

/** Shows a time such as "3 minutes ago", with the exact time as its tooltip. */
export function Time({ at }: { at: string }): ReactNode {
  const seconds = (Date.parse(at) - Date.now()) / 1000;
  const unit = UNITS.find(([, length]) => Math.abs(seconds) >= length);
  return (
    <time dateTime={at} title={new Date(at).toLocaleString()}>
      {unit ? RELATIVE.format(Math.trunc(seconds / unit[1]), unit[0]) : 'just now'}
    </time>
  );
}
