/** Writes a time as the clocks of a zone show it, such as "Mon, 1 Mar 2027, 02:00:00 CET". */
export function timeIn(timeZone: string, at: string): string {
  const day = { weekday: 'short', day: 'numeric', month: 'short', year: 'numeric' } as const;
  const time = { hour: '2-digit', minute: '2-digit', second: '2-digit', timeZoneName: 'short' } as const;
  return new Date(at).toLocaleString('en-GB', { ...day, ...time, timeZone });
}
