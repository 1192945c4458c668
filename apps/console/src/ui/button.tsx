import { LoaderCircle, type LucideIcon } from 'lucide-react';
import type { ComponentProps, ReactNode } from 'react';

interface ButtonProps extends ComponentProps<'button'> {
  variant?: 'plain' | 'primary' | 'danger' | 'quiet';
  icon?: LucideIcon;
  busy?: boolean;
}

export function Button({ variant = 'plain', icon: Icon, busy, disabled, children, ...rest }: ButtonProps): ReactNode {
  return (
    <button type="button" className="button" data-variant={variant} disabled={disabled || busy} {...rest}>
      {busy ? <LoaderCircle size={15} className="spin" /> : Icon && <Icon size={15} />}
      {children}
    </button>
  );
}

export function IconButton({ label, ...rest }: ButtonProps & { icon: LucideIcon; label: string }): ReactNode {
  return <Button className="button icon" variant="quiet" aria-label={label} title={label} {...rest} />;
}

interface SegmentsProps<Value extends string> {
  label: string;
  value: Value | undefined;
  options: readonly { value: Value; text: ReactNode }[];
  onChange: (value: Value) => void;
}

/** Shows a few exclusive choices side by side. */
export function Segments<Value extends string>({ label, value, options, onChange }: SegmentsProps<Value>): ReactNode {
  return (
    <div className="segments" role="group" aria-label={label}>
      {options.map((option) => (
        <button
          key={option.value}
          type="button"
          aria-pressed={option.value === value}
          onClick={() => onChange(option.value)}
        >
          {option.text}
        </button>
      ))}
    </div>
  );
}
