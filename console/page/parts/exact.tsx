import { parse, stringify } from 'lossless-json';
import type { VNode } from 'preact';

/** JSON whose numbers keep their digits. Undefined for text that is not JSON, or was cut. */
export function parseExact(text: string): unknown {
  try {
    // The library gives these keys a meaning of its own, and would lose their values.
    return /"(__proto__|isLosslessNumber)"\s*:/.test(text) ? undefined : parse(text);
  } catch {
    return undefined;
  }
}

/** A string as it is, and anything else as JSON. */
export function textOf(value: unknown, indent?: number): string {
  return typeof value === 'string' ? value : (stringify(value, null, indent) ?? '');
}

/** A call's arguments by name, so that SQL reads as it was written. */
export function Arguments({ text }: { text: string }): VNode {
  const given = Object.entries(parseExact(text) ?? {});
  if (given.length === 0) return <pre>{text}</pre>;
  return (
    <dl class="arguments">
      {given.map(([name, value]) => (
        <>
          <dt>{name}</dt>
          <dd>{textOf(value)}</dd>
        </>
      ))}
    </dl>
  );
}

/** The statement where a call has one, since that says most about it. */
export function previewOf(text: string): string {
  const { sql } = (parseExact(text) ?? {}) as { sql?: unknown };
  return typeof sql === 'string' ? sql : text;
}
