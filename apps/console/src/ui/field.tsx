import { useId, type ReactNode } from 'react';

interface FieldProps {
  label: string;
  hint?: string;
  required?: boolean;
  /** This function gets the id that the label points to. */
  children: (id: string) => ReactNode;
}

export function Field({ label, hint, required, children }: FieldProps): ReactNode {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id} data-required={required || undefined}>
        {label}
      </label>
      {children(id)}
      {hint && <Hint text={hint} />}
    </div>
  );
}

/** Words between backticks are shown as code. */
export function Hint({ text }: { text: string }): ReactNode {
  return (
    <p className="hint">{text.split('`').map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}</p>
  );
}
