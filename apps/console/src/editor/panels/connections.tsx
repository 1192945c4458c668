import { ArrowRight, Plus, X } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { END, type Outline, type OutlineEdge, type OutlineNode } from '#libs/flow';
import { outcomeLabel, titleOf } from '../../canvas/node-looks.js';
import { Button } from '../../ui/button.js';
import { Hint } from '../../ui/field.js';
import { link, remove } from '../commands.js';
import { useEditing } from '../editing.js';

/** No node can have this id. */
const NEW_NODE = '+';

/** Shows where each outcome leads, and lets edges be changed by keyboard. */
export function Connections({ node }: { node: OutlineNode }): ReactNode {
  const editing = useEditing();
  const { outline, offerNodes } = editing;
  if (node.outcomes.length === 0) return null;
  const nameOf = (id: string): string => addedEnd(outline, id) ?? id;
  function lead(outcome: string, to: string): void {
    if (to === NEW_NODE) offerNodes({ after: { from: node.id, outcome } });
    else link(editing, { from: node.id, outcome, to });
  }
  return (
    <section className="stack tight" aria-label="Connections">
      <h3>Connections</h3>
      {node.outcomes.map((outcome) => {
        const label = outcomeLabel(node, outcome);
        const edges = outline.edges.filter(
          (edge) => edge.kind !== 'data' && edge.from === node.id && edge.outcome === outcome,
        );
        return (
          <div key={outcome} className="connection">
            <span className="clip" title={label}>
              {label}
            </span>
            <ArrowRight size={13} />
            <div className="row wrap">
              {edges.map((edge, index) => (
                <EdgeChip key={index} edge={edge} text={nameOf(edge.to)} />
              ))}
              <select
                aria-label={`Connect ${label} to`}
                value=""
                data-empty={edges.length === 0}
                onChange={(event) => lead(outcome, event.target.value)}
              >
                <option value="" hidden>
                  {edges.length === 0 ? 'Connect to…' : '+'}
                </option>
                <option value={NEW_NODE}>A new node…</option>
                <NodeOptions nodes={outline.nodes.filter(({ type }) => type !== 'start')} />
                <option value={END}>END (the path ends)</option>
              </select>
            </div>
          </div>
        );
      })}
    </section>
  );
}

/** Shows the data edges into a step. */
export function DataEdges({ node }: { node: OutlineNode }): ReactNode {
  const { outline, edit } = useEditing();
  const [draft, setDraft] = useState<{ from: string; output: string; input: string }>();
  const others = outline.nodes.filter(({ id, outcomes }) => id !== node.id && outcomes.length > 0);
  const field = (key: 'from' | 'output' | 'input', label: string): object => ({
    'aria-label': label,
    placeholder: label,
    value: draft![key],
    onChange: ({ target }: { target: HTMLInputElement }) => setDraft({ ...draft!, [key]: target.value }),
  });
  function add(): void {
    const { from, output, input } = draft!;
    edit((yaml) => yaml.insert(['edges'], { from, ...(output && { output }), to: node.id, input }));
    setDraft(undefined);
  }
  return (
    <section className="stack tight" aria-label="Data edges">
      <div>
        <h3>Data edges</h3>
        <Hint text="Each carries a node's output, or a part of it, into a parameter." />
      </div>
      <div className="row wrap">
        {outline.edges.map(
          (edge, index) =>
            edge.kind === 'data' &&
            edge.to === node.id && <EdgeChip key={index} edge={edge} text={`${edge.outcome} from ${edge.from}`} />,
        )}
      </div>
      {draft ? (
        <form className="item" action={add}>
          <select required {...field('from', 'From')}>
            <NodeOptions nodes={others} />
          </select>
          <input {...field('output', 'Path in its output, such as body.id')} />
          <input required {...field('input', 'Parameter')} />
          <div className="row">
            <Button type="submit">Add</Button>
            <Button variant="quiet" onClick={() => setDraft(undefined)}>
              Cancel
            </Button>
          </div>
        </form>
      ) : (
        <Button icon={Plus} onClick={() => setDraft({ from: others[0]?.id ?? '', output: '', input: '' })}>
          Add a data edge
        </Button>
      )}
    </section>
  );
}

/** In a nested flow the end of a loop's body is no entry, so its id would mean nothing to the author. */
function addedEnd({ scope }: Outline, id: string): string | undefined {
  const loop = scope.nodes.find((node) => node.id === id)?.added_for;
  return loop && `end of ${loop}`;
}

function NodeOptions({ nodes }: { nodes: OutlineNode[] }): ReactNode {
  const { outline } = useEditing();
  return nodes.map((node) => (
    <option key={node.id} value={node.id}>
      {(node.type === 'loop_end' && addedEnd(outline, node.id)) || titleOf(node)}
    </option>
  ));
}

function EdgeChip({ edge, text }: { edge: OutlineEdge; text: string }): ReactNode {
  const editing = useEditing();
  const tone = edge.kind === 'break' ? 'danger' : edge.kind === 'data' ? 'teal' : 'accent';
  return (
    <span className="badge" data-tone={tone}>
      <span className="clip">{edge.kind === 'break' ? `${text} (break)` : text}</span>
      <button
        type="button"
        aria-label={`Disconnect ${text}`}
        title="Disconnect"
        onClick={() => remove(editing, [], [edge])}
      >
        <X size={12} />
      </button>
    </span>
  );
}
