import type { Outline, OutlineNode } from '#libs/flow';
import { groupBy } from '../../group-by.js';
import type { YamlEdit } from './yaml-edit.js';

export function isParked({ written }: OutlineNode): boolean {
  return written.parked === true;
}

/** Parks nodes that no path leads to, with the loose nodes that are wired to them. */
export function park(yaml: YamlEdit, outline: Outline, ids: readonly string[]): void {
  const starts = outline.nodes.flatMap(({ id, type }) => (type === 'start' ? id : []));
  const onward = outline.edges.flatMap(({ from, to, kind }): Link[] => (kind === 'data' ? [] : [[from, to]]));
  const reached = spread(starts, onward);
  const loose = outline.nodes.filter(({ id }) => !reached.has(id));
  for (const { path } of groupOf(ids, loose, outline)) yaml.set([...path, 'parked'], true);
}

/** Takes a parked node into use again, with the parked nodes that are wired to it. */
export function unpark(yaml: YamlEdit, outline: Outline, id: string): void {
  for (const { path } of groupOf([id], outline.nodes.filter(isParked), outline))
    yaml.set([...path, 'parked'], undefined);
}

type Link = [from: string, to: string];

function groupOf(ids: readonly string[], among: OutlineNode[], { edges }: Outline): OutlineNode[] {
  const known = new Set(among.map(({ id }) => id));
  const links = [
    ...edges.map(({ from, to }): Link => [from, to]),
    ...among.map(({ id, written }): Link => [id, (written.loop_ref ?? written.fork_ref) as string]),
  ].filter((link) => link.every((id) => known.has(id)));
  const group = spread(ids, [...links, ...links.map(([from, to]): Link => [to, from])]);
  return among.filter(({ id }) => group.has(id));
}

function spread(ids: readonly string[], links: Link[]): Set<string> {
  const onward = groupBy(links, ([from]) => from);
  const found = new Set(ids);
  for (const id of found) for (const [, to] of onward.get(id) ?? []) found.add(to);
  return found;
}
