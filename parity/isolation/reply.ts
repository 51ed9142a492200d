import { z } from 'zod';
import { parseJson } from '../../core/json.ts';
import { type Answer, firstText } from '../../unified-server/mcp/tool-source.ts';

const listing = z.object({
  columns: z.array(z.object({ name: z.string() })),
  rows: z.array(z.array(z.unknown())),
  truncated: z.boolean(),
});

const failure = z.object({ code: z.string().regex(/^\w{1,40}$/) });

/** An answer as any client sees it. */
export interface Reply {
  /** Set where the call failed. */
  code?: string;
  json: unknown;
  listing?: z.infer<typeof listing>;
}

export function replyOf({ result, outcome }: Answer): Reply {
  const json = jsonIn(firstText(result));
  if (outcome === 'ok') return { json, listing: listing.safeParse(json).data };
  return { json, code: failure.safeParse(json).data?.code ?? 'upstream_error' };
}

/** The rows of a listing, cut down to the named columns if any are named. Undefined where it lacks one. */
export function rowsOf({ listing }: Reply, columns?: readonly string[]): unknown[][] | undefined {
  if (!listing || !columns) return listing?.rows;
  const places = columns.map((wanted) => listing.columns.findIndex(({ name }) => name === wanted));
  return places.includes(-1) ? undefined : listing.rows.map((row) => places.map((place) => row[place]));
}

function jsonIn(text = ''): unknown {
  try {
    return parseJson(text);
  } catch {
    // Some tools answer in prose or as a diagram.
    return text;
  }
}
