import { useEffect, useRef, useState, type ComponentProps, type ReactNode } from 'react';
import { stringify } from 'yaml';
import { equals } from '#libs/expression';
import type { Json } from '#libs/json';
import { forYaml, parseData } from '#libs/flow';

interface DataInputProps extends Omit<ComponentProps<'textarea'>, 'value' | 'onChange'> {
  value: Json | undefined;
  /** This is called only while the text is valid. An empty text gives undefined. */
  onChange: (value: Json | undefined) => void;
}

const ONE_LINE_MAX = 48;

/** Edits any value as YAML or JSON. Invalid text blocks the form's submission. */
export function DataInput({ value, onChange, ...rest }: DataInputProps): ReactNode {
  const [text, setText, problem] = useTypedText(value, onChange, dataText, readData);
  const area = useRef<HTMLTextAreaElement>(null);
  useEffect(() => area.current!.setCustomValidity(problem ?? ''), [problem]);
  return (
    <>
      <textarea
        ref={area}
        className="mono"
        rows={Math.min(text.split('\n').length, 10)}
        spellCheck={false}
        aria-invalid={problem !== undefined}
        value={text}
        onChange={(event) => setText(event.target.value)}
        {...rest}
      />
      {problem && <p className="problem">{problem}</p>}
    </>
  );
}

export type Reading = { value: Json | undefined } | { problem: string };

/** Keeps text as it was typed for as long as it stands for the value, which may also change from elsewhere. */
export function useTypedText(
  value: Json | undefined,
  onChange: (value: Json | undefined) => void,
  write: (value: Json | undefined) => string,
  read: (text: string) => Reading,
): [text: string, setText: (text: string) => void, problem: string | undefined] {
  const [typed, setTyped] = useState<{ text: string; value: Json | undefined; problem?: string }>();
  function setText(text: string): void {
    const reading = read(text);
    setTyped({ text, value, ...reading });
    if ('value' in reading) onChange(reading.value);
  }
  const stands = typed !== undefined && (typed.value === value || equals(typed.value ?? null, value ?? null));
  return stands ? [typed.text, setText, typed.problem] : [write(value), setText, undefined];
}

export function dataText(value: Json | undefined): string {
  if (value === undefined) return '';
  const data = forYaml(value);
  const line = stringify(data, { collectionStyle: 'flow', lineWidth: 0 }).trimEnd();
  return line.length <= ONE_LINE_MAX ? line : stringify(data).trimEnd();
}

export function readData(text: string): Reading {
  if (text.trim() === '') return { value: undefined };
  const parsed = parseData(text);
  return 'value' in parsed ? { value: parsed.value } : { problem: parsed.diagnostics[0]!.message };
}
