import { z } from 'zod';
import { CutoverError } from '../../../core/errors.ts';
import { paging } from '../inputs.ts';
import { listing } from '../listing.ts';
import { readTool, stateTool } from '../tool.ts';
import { checkDefinition, definition } from './definition.ts';
import { signatureOf, typedStatement, valuesFor } from './parameters.ts';
import { Shelf } from './shelf.ts';

const COLUMNS = { name: 'text', owner: 'text', shared: 'bool', description: 'text', parameters: 'text' };

const name = z.string().describe('name or owner/name');

export const listSavedQueries = readTool({
  name: 'list_saved_queries',
  description: "The caller's saved queries, and those shared in the product.",
  input: { search: z.string().optional(), ...paging },
  run: (db, { search = '', ...page }, { state, principal }) => {
    const found = new Shelf(state, db.product)
      .visibleTo(principal.name)
      .filter(({ name, description = '' }) => `${name}\n${description}`.toLowerCase().includes(search.toLowerCase()))
      .slice(page.offset, page.offset + page.limit + 1)
      .map((query) => ({ ...query, parameters: query.parameters.map(signatureOf).join(', ') }));
    return listing(db, COLUMNS, found, page);
  },
});

export const getSavedQuery = readTool({
  name: 'get_saved_query',
  description: "A saved query's SQL, parameters and owner.",
  input: { name },
  run: (db, { name }, { state, principal }) => new Shelf(state, db.product).find(principal.name, name),
});

export const runSavedQuery = readTool({
  name: 'run_saved_query',
  description: "Runs a saved query as `query` would. A bare name means the caller's own, or else the shared one.",
  input: {
    name,
    params: z
      .union([z.looseObject({}), z.array(z.unknown())])
      .optional()
      .describe('By name, or in order'),
    maxRows: z.int().min(1).optional(),
  },
  run: async (db, { name, params = {}, maxRows }, { state, principal }) => {
    const query = new Shelf(state, db.product).find(principal.name, name);
    const values = valuesFor(query.parameters, params);
    const rows = await db.run(typedStatement(query.sql, query.parameters), {
      params: values,
      maxRows,
    });
    return rows.withNote(query.owner === principal.name ? undefined : `Ran ${query.owner}/${query.name}.`);
  },
});

export const saveQuery = stateTool({
  name: 'save_query',
  description: "Saves a read as the caller's, replacing theirs of that name. Private unless `shared`.",
  input: definition,
  run: async (db, { name, description, sql, parameters, shared }, { state, principal: { name: owner } }) => {
    const shelf = new Shelf(state, db.product);
    const before = shelf.ownedBy(owner, name);
    const query = {
      product: db.product,
      owner,
      name,
      description,
      sql,
      parameters,
      shared: shared ?? before?.shared ?? false,
    };
    await checkDefinition(db, query);
    await shelf.save(query);
    return { name, owner, shared: query.shared, replaced: before !== undefined };
  },
});

export const deleteSavedQuery = stateTool({
  name: 'delete_saved_query',
  description: "Deletes one of the caller's saved queries.",
  input: { name: z.string() },
  run: async (db, { name }, { state, principal }) => {
    const shelf = new Shelf(state, db.product);
    const query = shelf.find(principal.name, name);
    if (query.owner !== principal.name) {
      throw new CutoverError(
        'forbidden',
        `"${query.name}" belongs to ${query.owner}.`,
        'Only its owner can delete it.',
      );
    }
    await shelf.delete(query);
    return { name: query.name, deleted: true };
  },
});
