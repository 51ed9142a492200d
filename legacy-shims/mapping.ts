import { z } from 'zod';

const key = z.string().regex(/^[^.]+(\.[^.]+)*$/, 'must be a key, or keys joined by dots');

const toolSchema = z.strictObject({
  tool: z.string().optional().describe('Our tool that answers it. The default is the same name.'),
  arguments: z.record(z.string(), z.string()).default({}).describe('Each old name, with ours.'),
});

const rowsSchema = z
  .strictObject({
    shape: z.enum(['objects', 'arrays']).describe('What each row is.'),
    key: key.optional().describe('Where the rows are. Without it, they are the whole answer.'),
    columnsKey: key.optional().describe("Where the list of the columns' names is."),
    countKey: key.optional().describe('Where the number of rows is.'),
    truncatedKey: key.optional().describe('Where the answer says that rows were left out.'),
    values: z.enum(['exact', 'node-postgres']).default('exact').describe('Our forms of value, or those of `pg`.'),
  })
  .superRefine((rows, context) => {
    const taken = rows.key === undefined ? [] : [rows.key];
    for (const name of ['columnsKey', 'countKey', 'truncatedKey'] as const) {
      const path = rows[name];
      if (path === undefined) continue;
      const clash = taken.find((other) => `${path}.`.startsWith(`${other}.`) || other.startsWith(`${path}.`));
      const message = rows.key === undefined ? 'needs `key`' : clash && `overlaps "${clash}"`;
      if (message) context.addIssue({ code: 'custom', path: [name], message });
      taken.push(path);
    }
  });

/** How an in-house server's names and rows differ from ours. */
export const mappingSchema = z.strictObject({
  tools: z.record(z.string(), toolSchema).default({}).describe('By their old names.'),
  rows: rowsSchema.optional().describe('The shape of every answer that is a table. The default is ours.'),
});

export type Mapping = z.infer<typeof mappingSchema>;
export type RowShape = z.infer<typeof rowsSchema>;
