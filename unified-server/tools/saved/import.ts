import { z } from 'zod';
import { CutoverError } from '../../../core/errors.ts';
import { canonicalJson, isObject } from '../../../core/json.ts';
import type { State } from '../../../streams/state.ts';
import type { Database } from '../../postgres/database.ts';
import { problemsIn } from '../published.ts';
import { checkDefinition, definition, type SavedQuery, savedName } from './definition.ts';
import type { ExportFile, Problem } from './export-file.ts';
import { Shelf } from './shelf.ts';

/** A legacy server's own bookkeeping. Any other unknown key could change what an entry means, so it is refused. */
const IGNORED_KEY = /^(id|(created|updated)(_at|At))$/;

const entrySchema = z.strictObject({ ...definition, owner: savedName, product: z.string().optional() });

export interface Destination {
  state: State;
  /** For entries that name none. */
  product: string | undefined;
  /** Every instance of a product. None, if it is not configured. */
  open(product: string): (() => Promise<Database>)[];
}

interface ImportPlan {
  added: SavedQuery[];
  unchanged: SavedQuery[];
  problems: Problem[];
}

/** What importing a file would do, and all that stands in its way. Writes nothing. */
export async function planImport(file: ExportFile, destination: Destination): Promise<ImportPlan> {
  const plan: ImportPlan = { added: [], unchanged: [], problems: [...file.problems] };
  const claimed = new Map<string, { line: number; text: string }>();
  for (const { line, value } of file.entries) {
    try {
      const query = readEntry(value, destination.product);
      const { product, owner, name } = query;
      const text = canonicalJson(query);
      const claims = (query.shared ? [owner, ''] : [owner]).map((holder) => `${product}/${holder}/${name}`);
      const [earlier] = claims.flatMap((claim) => claimed.get(claim) ?? []);
      if (earlier?.text === text) continue;
      if (earlier) throw invalid(`Line ${earlier.line} has a different query named "${name}".`);
      for (const claim of claims) claimed.set(claim, { line, text });

      const shelf = new Shelf(destination.state, product);
      const saved = shelf.ownedBy(owner, name);
      if (saved && canonicalJson(saved) !== text)
        throw invalid(`${owner} already has a different query named "${name}".`);
      if (!saved) {
        shelf.checkName(query);
        await checkOnAny(destination.open(product), query);
      }
      (saved ? plan.unchanged : plan.added).push(query);
    } catch (error) {
      if (!(error instanceof CutoverError) || ['unavailable', 'cancelled'].includes(error.code)) throw error;
      plan.problems.push({ line, message: error.message });
    }
  }
  plan.problems.sort((one, other) => one.line - other.line);
  return plan;
}

/** Adds all of the queries, or none. A dry run only checks that there is room. */
export async function addQueries(state: State, queries: readonly SavedQuery[], dryRun: boolean): Promise<void> {
  const batches = [...new Set(queries.map(({ product }) => product))].map((product) => ({
    shelf: new Shelf(state, product),
    batch: queries.filter((query) => query.product === product),
  }));
  for (const { shelf, batch } of batches) shelf.checkRoom(batch);
  if (dryRun) return;
  for (const [index, { shelf, batch }] of batches.entries()) {
    await shelf.addAll(batch).catch(async (error: unknown) => {
      for (const done of batches.slice(0, index)) await done.shelf.takeBack(done.batch);
      throw error;
    });
  }
}

function readEntry(value: unknown, defaultProduct: string | undefined): SavedQuery {
  if (!isObject(value)) throw invalid('An entry must be an object with a name, an owner and sql.');
  // An export from a table has null for what was never set.
  const given = Object.entries(value).filter(([key, member]) => member !== null && !IGNORED_KEY.test(key));
  const parsed = entrySchema.safeParse(Object.fromEntries(given), {
    error: (issue) => (issue.input === undefined ? 'is required' : undefined),
  });
  if (!parsed.success) throw invalid(problemsIn(parsed.error));
  const { product = defaultProduct, shared = false, ...rest } = parsed.data;
  if (product === undefined) throw invalid('product: is required, here or as --product');
  return { product, ...rest, shared };
}

/** A table may have reached only one instance so far, and an instance may be down. */
async function checkOnAny(instances: (() => Promise<Database>)[], query: SavedQuery): Promise<void> {
  const errors: unknown[] = [];
  for (const open of instances) {
    try {
      return await checkDefinition(await open(), query);
    } catch (error) {
      errors.push(error);
    }
  }
  const verdict = errors.find((error) => !(error instanceof CutoverError && error.code === 'unavailable'));
  throw verdict ?? errors[0] ?? invalid(`product: "${query.product}" is not configured`);
}

function invalid(message: string): CutoverError {
  return new CutoverError('invalid_file', message, 'Correct the entry.');
}
