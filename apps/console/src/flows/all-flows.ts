import type { EddyClient, FlowSummary } from '#libs/client';
import type { Page } from '#libs/history';

export async function allPages<Item>(load: (cursor: string | undefined) => Promise<Page<Item>>): Promise<Item[]> {
  const items: Item[] = [];
  let cursor: string | undefined;
  do {
    const page = await load(cursor);
    items.push(...page.items);
    cursor = page.next_cursor ?? undefined;
  } while (cursor !== undefined);
  return items;
}

export function allFlows(client: EddyClient, archived = false): Promise<FlowSummary[]> {
  return allPages((cursor) => client.flows.list({ archived, cursor }));
}

/** Lists the active flows, and then the archived ones. */
export async function everyFlow(client: EddyClient): Promise<FlowSummary[]> {
  return (await Promise.all([allFlows(client), allFlows(client, true)])).flat();
}
