import type { VNode } from 'preact';
import { Failure } from '../api.ts';
import { parseExact, textOf } from './exact.tsx';
import { Field, type Values } from './form.tsx';

/** The part of JSON Schema that decides a control. */
export interface Property {
  type?: string;
  description?: string;
  enum?: unknown[];
  default?: unknown;
}

export function SchemaField({
  name,
  property,
  required,
}: {
  name: string;
  property: Property;
  required: boolean;
}): VNode {
  const { type, description } = property;
  const choices = property.enum ?? (type === 'boolean' ? [true, false] : undefined);
  const usual = property.default === undefined ? undefined : textOf(property.default);
  const isNumber = type === 'integer' || type === 'number';
  const isJson = !choices && !isNumber && type !== 'string';
  const help = [description, isJson && 'As JSON.'].filter(Boolean).join(' ');
  return (
    <div class={name === 'sql' ? 'whole' : undefined}>
      <Field label={required ? name : `${name} (optional)`} help={help}>
        {(id) => {
          const common = { id, name, required };
          if (name === 'sql') return <textarea {...common} rows={4} spellcheck={false} />;
          if (!choices) {
            return (
              <input
                {...common}
                inputMode={isNumber ? 'decimal' : undefined}
                placeholder={usual ?? (type === 'array' ? '[]' : '')}
              />
            );
          }
          return (
            <select {...common}>
              {!required && <option value="">{usual === undefined ? 'Not set' : `Default (${usual})`}</option>}
              {choices.map((choice) => (
                <option value={textOf(choice)}>{textOf(choice)}</option>
              ))}
            </select>
          );
        }}
      </Field>
    </div>
  );
}

/** What was filled in, in the types that the schema asks for. An empty control is left out. */
export function argumentsOf(properties: Record<string, Property>, values: Values): Record<string, unknown> {
  const entries = Object.entries(properties).flatMap(([name, { type }]) => {
    const text = values[name];
    if (!text) return [];
    const value = type === 'string' ? text : parseExact(text);
    if (value !== undefined) return [[name, value]];
    throw new Failure({
      message: `\`${name}\` is not valid JSON.`,
      hint: `Write a value of the type ${type ?? 'that it needs'}.`,
    });
  });
  return Object.fromEntries(entries);
}
