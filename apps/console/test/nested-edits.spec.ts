import fc from 'fast-check';
import { parse, parseDocument } from 'yaml';
import { compileFlow, toGraph, type Outline } from '#libs/flow';
import { convertToGraph } from '../src/editor/nested/convert.js';
import { copyEntries, entriesAsNodes, pasteEntries } from '../src/editor/nested/entry-clipboard.js';
import {
  changeKind,
  insertEntries,
  keepingIds,
  moveEntries,
  removeEntries,
  wrapEntries,
} from '../src/editor/nested/entry-edits.js';
import { NEW_ENTRIES, newEntry } from '../src/editor/nested/new-entries.js';
import { entriesOf, entryOf, placeAfter, placeOn } from '../src/editor/nested/places.js';
import { mergeFlows } from '../src/editor/text/merge-flows.js';
import { renameNodes } from '../src/editor/text/rename.js';
import { commentsIn } from '../src/editor/text/yaml-comments.js';
import { YamlEdit } from '../src/editor/text/yaml-edit.js';
import { listsOf, nestedTexts } from './nested-flows.js';
import { EXAMPLES, outlineOf } from './support.js';

const RUNS = {
  seed: Number(process.env.EDDY_PROPERTY_SEED ?? 1),
  numRuns: Number(process.env.EDDY_PROPERTY_RUNS ?? 30),
};

function edited(text: string, change: (yaml: YamlEdit, outline: Outline) => unknown): string {
  const [yaml, outline] = [new YamlEdit(text), outlineOf(text)];
  keepingIds(yaml, outline, () => change(yaml, outline));
  return yaml.text;
}

const errorsIn = (text: string) =>
  compileFlow(text, { unknownHandlers: 'warning' }).diagnostics.filter(({ severity }) => severity === 'error');
const commentsOf = (text: string) => (text.match(/#.*/g) ?? []).sort();
const withoutIds = (flow: unknown) =>
  JSON.parse(JSON.stringify(flow, (key, value) => (key === 'id' ? undefined : value)));
const idsOf = (text: string) =>
  Object.fromEntries(entriesOf(outlineOf(text)).map(({ id, written }) => [written.label, id]));
const pick = <Item>(items: Item[], die: number) => items[die % items.length]!;

const edits = fc.record({
  what: fc.constantFrom('add', 'move', 'wrap', 'delete', 'rename', 'field'),
  entry: fc.nat(),
  other: fc.nat(),
  flag: fc.boolean(),
});
type Edit = typeof edits extends fc.Arbitrary<infer Value> ? Value : never;

/** Makes an edit in the text, and the same edit by hand in the plain value. */
function apply(text: string, { what, entry, other, flag }: Edit, tag: string) {
  const [outline, wanted, ids] = [outlineOf(text), parse(text), idsOf(text)];
  const [node, target] = [pick(entriesOf(outline), entry), pick(entriesOf(outline), other)];
  const at = (path: (string | number)[]) => path.reduce((inner, key) => inner[key], wanted);
  const [item, list] = [at(node.path), at(node.path.slice(0, -1))];
  const [beside, into] = [at(target.path), at(target.path.slice(0, -1))];
  const place = flag ? target.path : placeAfter(target);
  const put = (one: unknown) => into.splice(into.indexOf(beside) + (flag ? 0 : 1), 0, one);
  function takeOut() {
    list.splice(list.indexOf(item), 1);
    const fork = node.path.at(-3) === 'fork' && at(node.path.slice(0, -2));
    if (fork && list.length === 0 && fork.length > 1) fork.splice(fork.indexOf(list), 1);
  }
  let change: (yaml: YamlEdit) => void = () => {};
  if (what === 'add') {
    // An entry without an id takes a default id, which must not be that of another entry.
    put({ step: 'echo', label: tag });
    change = (yaml) => insertEntries(yaml, place, [{ step: 'echo', label: tag }]);
  } else if (what === 'delete') {
    takeOut();
    change = (yaml) => removeEntries(yaml, [node]);
  } else if (what === 'move' && ![item, ...listsOf(item).flat()].includes(beside)) {
    takeOut();
    put(item);
    change = (yaml) => moveEntries(yaml, [node], place);
  } else if (what === 'wrap') {
    const [head, key] = flag ? [{ repeat: 2 }, 'do'] : [{ if: 'inputs.on' }, 'then'];
    list[list.indexOf(item)] = { ...head, label: tag, [key]: [item] };
    change = (yaml) => wrapEntries(yaml, [node], { id: tag, ...(head as object), label: tag, [key]: [] });
  } else if (what === 'rename') {
    ids[item.label] = tag;
    change = (yaml) => renameNodes(yaml, outline, new Map([[node.id, tag]]));
  } else if (what === 'field') {
    item.trigger_limit = 7;
    change = (yaml) => yaml.set([...node.path, 'trigger_limit'], 7);
  }
  return { text: edited(text, change), wanted, ids };
}

describe('over generated nested flows', () => {
  it('a series of edits gives the flow that it says, and each entry keeps its id and its comments', () => {
    const property = fc.property(nestedTexts, fc.array(edits, { minLength: 1, maxLength: 3 }), (first, all) => {
      let before = first;
      for (const [index, edit] of all.entries()) {
        if (entriesOf(outlineOf(before)).length === 0) return;
        const { text, wanted, ids } = apply(before, edit, `new${index}`);
        expect(withoutIds(parse(text))).toEqual(withoutIds(wanted));
        const now = idsOf(text);
        for (const label of Object.keys(ids)) expect(now[label] ?? ids[label]).toBe(ids[label]);
        const stays = (comment: string) => comment === '# The top.' || /e\d+(?=\.)/.exec(comment)![0] in now;
        expect(commentsOf(text)).toEqual(commentsOf(before).filter(stays));
        const yaml = new YamlEdit(text);
        for (const { path, written } of entriesOf(outlineOf(text))) {
          const comment = ` above ${written.label}.`;
          if (text.includes(comment)) expect(commentsIn(yaml.nodeAt(path) as any).join()).toContain(comment);
        }
        before = text;
      }
    });
    fc.assert(property, RUNS);
  });

  it('an entry that is put on an edge is on that edge', () => {
    const property = fc.property(nestedTexts, fc.nat(), (written, die) => {
      const text = `start: {}\n${written}`;
      const { from, outcome, to } = pick(outlineOf(text).edges, die);
      const after = edited(text, (yaml, outline) =>
        insertEntries(yaml, placeOn(outline, { from, outcome, to }), [{ id: 'added', wait: 1 }]),
      );
      expect(outlineOf(after).edges).toContainEqual(expect.objectContaining({ from, outcome, to: 'added' }));
      expect(outlineOf(after).edges).toContainEqual(expect.objectContaining({ from: 'added', to }));
    });
    fc.assert(property, RUNS);
  });

  it('converting gives the graph of the flow, with every comment', () => {
    const property = fc.property(nestedTexts, (text) => {
      const graph = edited(text, (yaml, outline) => convertToGraph(yaml, outline, {}));
      expect(parse(graph)).toEqual(toGraph(parse(text)));
      expect(commentsOf(graph)).toEqual(commentsOf(text));
    });
    fc.assert(property, { ...RUNS, numRuns: RUNS.numRuns / 2 });
  });

  it('any edit merges with a change to a field of an entry that it keeps, from either side', () => {
    const property = fc.property(nestedTexts, edits, fc.nat(), (base, edit, die) => {
      fc.pre(edit.what !== 'rename' && edit.what !== 'add');
      const { text } = apply(base, edit, 'new');
      const label = pick(Object.keys(idsOf(base)), die);
      fc.pre(label in idsOf(text));
      const withField = (flow: string) =>
        edited(flow, (yaml, outline) => yaml.set([...entryOf(outline, idsOf(flow)[label])!.path, 'scope_id'], 'x'));
      for (const merged of [mergeFlows(base, text, withField(base))!, mergeFlows(base, withField(base), text)!]) {
        expect([merged.clashes, parse(merged.text)]).toEqual([[], parse(withField(text))]);
        expect(commentsOf(merged.text)).toEqual(commentsOf(text));
      }
    });
    fc.assert(property, { ...RUNS, numRuns: RUNS.numRuns / 2 });
  });
});

it('draws a new entry of every kind, though it is unfinished', () => {
  for (const kind of Object.keys(NEW_ENTRIES) as (keyof typeof NEW_ENTRIES)[]) {
    const text = edited('do: [end: ok]\n', (yaml, outline) =>
      insertEntries(yaml, ['do', 1], [newEntry(outline, kind)]),
    );
    expect(entryOf(outlineOf(text), `${kind}_1`)).toMatchObject({ path: ['do', 1], entry: { kind } });
  }
});

it('keeps what an expression reads when an entry with a default id goes', () => {
  const text = 'do:\n  - step: echo\n  - step: echo\noutputs: {x: echo_2.x}\n';
  expect(edited(text, (yaml, outline) => removeEntries(yaml, [entryOf(outline, 'echo')!]))).toBe(
    'do:\n  - id: echo_2\n    step: echo\noutputs: {x: echo_2.x}\n',
  );
});

it('changes the kind of a loop, and refuses a move or a wrap that has no meaning', () => {
  const text = 'do:\n  - {id: l, for_each: inputs.all, as: one, collect: 1, do: [wait: 1]}\n  - wait: 2\n';
  expect(parse(edited(text, (yaml, outline) => changeKind(yaml, entryOf(outline, 'l')!, 'repeat'))).do[0]).toEqual({
    id: 'l',
    repeat: 3,
    collect: 1,
    do: [{ wait: 1 }],
  });
  const [loop, ...waits] = entriesOf(outlineOf(text));
  expect(() => moveEntries(new YamlEdit(text), [loop!], ['do', 0, 'do', 0])).toThrow('into itself');
  expect(() => wrapEntries(new YamlEdit(text), waits, { repeat: 1, do: [] })).toThrow('follow one another');
});

it('moves an entry above the anchor that it uses', () => {
  const text = 'do:\n  - {id: a, step: echo, params: &p {x: 1}}\n  - {id: b, step: echo, params: *p}\n';
  const moved = edited(text, (yaml, outline) => moveEntries(yaml, [entryOf(outline, 'b')!], ['do', 0]));
  expect(parseDocument(moved).toJS().do).toEqual(parse(text).do.reverse());
});

describe.each(EXAMPLES.filter(([, text]) => outlineOf(text).kind === 'nested'))('in %s', (_, text) => {
  const ids = entriesOf(outlineOf(text)).map(({ id }) => id);

  it('every entry can be renamed, and copied into a nested flow or a graph', () => {
    const renamed = edited(text, (yaml, outline) =>
      renameNodes(yaml, outline, new Map(ids.map((id) => [id, `new_${id}`]))),
    );
    expect([errorsIn(renamed), commentsOf(renamed)]).toEqual([[], commentsOf(text)]);

    const copied = copyEntries(text, outlineOf(text), ids);
    const twice = edited(text, (yaml, outline) => pasteEntries(yaml, outline, copied, ['do', 0]));
    const all = entriesOf(outlineOf(twice));
    expect(all.slice(ids.length).map(({ id }) => id)).toEqual(ids);
    expect(all.slice(0, ids.length).map(({ entry }) => entry.kind)).toEqual(
      all.slice(ids.length).map(({ entry }) => entry.kind),
    );
    expect(outlineOf(entriesAsNodes(copied)).nodes.map(({ id }) => id)).toEqual(expect.arrayContaining(ids));
  });
});
