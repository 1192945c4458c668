import { X } from 'lucide-react';
import { type ReactNode } from 'react';
import { formSchema } from '#libs/flow';
import { Button, IconButton, Segments } from '../../ui/button.js';
import { asSchema, propertiesOf } from '../../ui/json-schema.js';
import { useEditing } from '../editing.js';
import { Fields } from './fields.js';
import { labelOf } from './form.js';
import { SidePanel } from './side-panel.js';

const OWN_TABS = ['inputs', 'state', 'outputs'];
const TABS = ['general', ...OWN_TABS].map((value) => ({ value, text: labelOf(value) }));
const PROPERTIES = propertiesOf(formSchema('flow')).filter(
  ({ name }) => !['$schema', 'name', 'nodes', 'edges'].includes(name),
);

/** A nested flow has other defaults for these. */
const GRAPH_DEFAULTS = ['max_total_node_executions', 'max_parallelism'];
const CONVERT = { reason: 'A graph can also have cycles, data edges and nodes placed by hand.', action: 'Convert' };

export function tabOf(setting: unknown): string {
  return OWN_TABS.find((tab) => tab === setting) ?? 'general';
}

interface SettingsPanelProps {
  tab: string;
  onTab: (tab: string) => void;
  onClose: () => void;
}

export function SettingsPanel({ tab, onTab, onClose }: SettingsPanelProps): ReactNode {
  const { value, outline, locked, offerGraph } = useEditing();
  const isNested = outline.kind === 'nested';
  const properties = PROPERTIES.filter(({ name }) => tabOf(name) === tab).map((property) =>
    isNested && GRAPH_DEFAULTS.includes(property.name)
      ? { ...property, schema: { ...property.schema, default: '' } }
      : property,
  );
  return (
    <SidePanel aria-label="Flow settings">
      <header>
        <h2 className="unseen">Settings</h2>
        <Segments label="Settings" options={TABS} value={tab} onChange={onTab} />
        <span className="grow" />
        <IconButton icon={X} label="Close the panel" onClick={onClose} />
      </header>
      <div className="side-panel-body">
        <fieldset className="stack" disabled={locked}>
          <Fields path={[]} properties={properties} value={asSchema(value)} />
          {isNested && tab === 'general' && <Button onClick={() => offerGraph(CONVERT)}>Convert to a graph…</Button>}
        </fieldset>
      </div>
    </SidePanel>
  );
}
