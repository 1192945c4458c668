import { X } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { formSchema } from '#libs/flow';
import { IconButton, Segments } from '../../ui/button.js';
import { asSchema, propertiesOf } from '../../ui/json-schema.js';
import { useEditing } from '../editing.js';
import { Fields } from './fields.js';
import { labelOf } from './form.js';

const OWN_TABS = ['inputs', 'state', 'outputs'];
const TABS = ['general', ...OWN_TABS].map((value) => ({ value, text: labelOf(value) }));
const PROPERTIES = propertiesOf(formSchema('flow')).filter(
  ({ name }) => !['$schema', 'name', 'nodes', 'edges'].includes(name),
);

export function SettingsPanel({ onClose }: { onClose: () => void }): ReactNode {
  const { value, locked } = useEditing();
  const [tab, setTab] = useState('general');
  const properties = PROPERTIES.filter(({ name }) => (OWN_TABS.includes(name) ? name : 'general') === tab);
  return (
    <aside className="side-panel" aria-label="Flow settings">
      <header>
        <Segments label="Settings" options={TABS} value={tab} onChange={setTab} />
        <span className="grow" />
        <IconButton icon={X} label="Close the panel" onClick={onClose} />
      </header>
      <div className="side-panel-body">
        <fieldset className="stack" disabled={locked}>
          <Fields path={[]} properties={properties} value={asSchema(value)} />
        </fieldset>
      </div>
    </aside>
  );
}
