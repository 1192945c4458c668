import { Plus, X } from 'lucide-react';
import type { ReactNode } from 'react';
import { KINDS, type Kind } from '#libs/flow';
import { Button, IconButton, Segments } from '../../ui/button.js';
import { useEditing } from '../editing.js';
import { changeKind } from '../nested/entry-edits.js';
import { NEW_ENTRIES } from '../nested/new-entries.js';
import type { EntryNode } from '../nested/places.js';
import { Problems } from './controls.js';
import { problemsAt } from './form.js';

/** Offers the other kinds of loop, or of wait. */
export function KindChoice({ node }: { node: EntryNode }): ReactNode {
  const { edit } = useEditing();
  if (node.type !== 'loop' && node.type !== 'wait') return null;
  const kinds = (Object.keys(NEW_ENTRIES) as Kind[]).filter((kind) => KINDS[kind].type === node.type);
  return (
    <div className="row">
      <Segments
        label="Kind"
        value={node.entry.kind}
        options={kinds.map((kind) => ({ value: kind, text: NEW_ENTRIES[kind].name }))}
        onChange={(kind) => kind !== node.entry.kind && edit((yaml) => changeKind(yaml, node, kind))}
      />
    </div>
  );
}

export function Branches({ node: { path, entry } }: { node: EntryNode }): ReactNode {
  const { edit, offerNodes, problems } = useEditing();
  const list = [...path, 'fork'];
  const lengths = (Array.isArray(entry.written.fork) ? entry.written.fork : []).map((branch) =>
    Array.isArray(branch) ? branch.length : 0,
  );
  return (
    <section className="stack tight" aria-label="Branches">
      <h3>Branches</h3>
      <Problems problems={problemsAt(problems, list, false)} />
      {lengths.map((length, index) => (
        <div key={index} className="item">
          <div className="row">
            <span className="grow">
              Branch {index + 1}: {length} {length === 1 ? 'entry' : 'entries'}
            </span>
            <IconButton
              icon={Plus}
              label={`Add to branch ${index + 1}`}
              onClick={() => offerNodes({ place: [...list, index, length] })}
            />
            <IconButton
              icon={X}
              label={`Remove branch ${index + 1}`}
              onClick={() => edit((yaml) => yaml.set([...list, index], undefined))}
            />
          </div>
          <Problems problems={problemsAt(problems, [...list, index], false)} />
        </div>
      ))}
      <Button icon={Plus} onClick={() => edit((yaml) => yaml.insert(list, []))}>
        Add a branch
      </Button>
    </section>
  );
}
