import type { z } from 'zod';
import { isObject } from '../../core/json.ts';
import { code } from './markdown.ts';

export type Schema = z.core.JSONSchema.JSONSchema;

export const FIELD_COLUMNS = ['Type', 'Default', 'Meaning'];

/** A table row for each field of an object, and for each field within those. */
export function fieldRows(schema: Schema, path = ''): string[][] {
  const own = Object.entries(schema.properties ?? {}).flatMap(([key, member]) => {
    const field = member as Schema;
    const at = path ? `${path}.${key}` : key;
    const row = [code(at), typeOf(field), defaultOf(field, schema.required?.includes(key)), field.description ?? ''];
    return [row, ...fieldRows(field, at)];
  });
  const { additionalProperties, items } = schema;
  const rows = [
    ...own,
    ...(isObject(additionalProperties) ? fieldRows(additionalProperties, `${path}.NAME`) : []),
    ...(isObject(items) ? fieldRows(items, `${path}[]`) : []),
    ...choicesOf(schema).flatMap((choice) => fieldRows(choice, path)),
  ];
  return [...new Map(rows.map((row) => [row[0], row])).values()];
}

function choicesOf({ anyOf, oneOf }: Schema): Schema[] {
  return anyOf ?? oneOf ?? [];
}

function typeOf(schema: Schema): string {
  const values = schema.enum ?? (schema.const === undefined ? undefined : [schema.const]);
  if (values) return values.map((value) => code(String(value))).join(', ');
  const choices = choicesOf(schema);
  if (choices.length > 0) return [...new Set(choices.map(typeOf))].join(' or ');
  if (schema.type === 'array') return isObject(schema.items) ? `list of ${typeOf(schema.items)}` : 'list';
  if (schema.type === 'object') return schema.propertyNames ? 'map' : 'object';
  return [schema.type ?? 'any'].flat().join(' or ') + boundsOf(schema);
}

function boundsOf({ minimum, maximum }: Schema): string {
  const [low, high] = [minimum, maximum].map((bound) =>
    bound === undefined || Math.abs(bound) === Number.MAX_SAFE_INTEGER ? undefined : bound.toLocaleString('en'),
  );
  if (low && high) return `, ${low} to ${high}`;
  return (low ? `, from ${low}` : '') + (high ? `, up to ${high}` : '');
}

function defaultOf(schema: Schema, required: boolean | undefined): string {
  if (required) return 'required';
  const text = JSON.stringify(schema.default);
  return text === undefined || text === '{}' || text === '[]' ? '' : code(text);
}
