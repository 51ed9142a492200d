import { CutoverError } from '../../core/errors.ts';
import { builtInObjection, isOpenCatalogue, onlyComputes, SECRET_SETTING } from './built-ins.ts';
import type { FunctionFact, RelationFact, TypeFact } from './facts.ts';
import { isSystemSchema, type Policy, type Qualified } from './policy.ts';

/** `read` passes only if its definition does. `trusted` passes because the configuration says so. */
export type Ruling = 'harmless' | 'read' | 'trusted';

const IS_SECRET = new RegExp(SECRET_SETTING, 'i');
/** TimescaleDB keeps a table's rows in children there. */
const CHUNK_SCHEMA = '_timescaledb_internal';

export function fullName({ schema, name }: Qualified): string {
  return `${schema}.${name}`;
}

export function outside(object: Qualified, policy: Policy): CutoverError {
  const hint = `This product can read the schemas: ${policy.schemas.join(', ')}.`;
  return new CutoverError('outside_product', `${fullName(object)} is outside this product's schemas.`, hint);
}

export function functionRefused(routine: Qualified, why: string): CutoverError {
  const name = fullName(routine);
  const hint = `If it is safe for every caller of this product, add ${name} to \`allowFunctions\`.`;
  return new CutoverError('function_refused', `The function ${name} is not allowed: it ${why}.`, hint);
}

export function ruleOnRelation(relation: RelationFact, policy: Policy): Ruling {
  const name = fullName(relation);
  const relatives = relation.relatives.filter((relative) => relative !== null);
  if (!policy.owns(relation.schema) && !isSystemSchema(relation.schema)) throw outside(relation, policy);
  const denied = [relation, ...relatives].find((member) => policy.deniesTable(member));
  if (denied) {
    const through = denied === relation ? '' : `, as it shares rows with ${fullName(denied)}`;
    throw new CutoverError(
      'denied',
      `The table ${name} is denied${through}.`,
      'It is in `denyTables` for this product.',
    );
  }
  if (isSystemSchema(relation.schema)) {
    if (isOpenCatalogue(relation.schema, relation.name) && !relation.showsSecrets) return 'harmless';
    const message = `${name} is not allowed: it can show secrets, or other products' values, sessions or statements.`;
    const hint =
      "Tools such as `list_sessions`, `list_locks`, `column_stats` and `list_settings` show this product's part.";
    throw new CutoverError('outside_product', message, hint);
  }
  // A parent's rows include those of its partitions and children.
  const stranger = relatives.find(({ schema, below }) => below && !policy.owns(schema) && schema !== CHUNK_SCHEMA);
  if (stranger) throw outside(stranger, policy);
  if (relation.definition === undefined) return 'harmless';
  return policy.allowsView(relation) ? 'trusted' : 'read';
}

export function ruleOnFunction(routine: FunctionFact, policy: Policy): Ruling {
  const { name, volatility, extension } = routine;
  if (policy.allowsFunction(routine)) return 'trusted';
  if (routine.builtIn) {
    const objection = builtInObjection(name, volatility);
    if (objection) throw functionRefused(routine, objection);
    return 'harmless';
  }
  if (extension !== undefined && onlyComputes(extension, name, volatility)) return 'harmless';
  if (volatility === 'v') throw functionRefused(routine, 'is volatile, so it may write');
  if (extension === undefined && !policy.owns(routine.schema)) throw outside(routine, policy);
  // What an aggregate is made of comes as facts of its own.
  if (routine.language === 'aggregate') return 'harmless';
  if (routine.definition !== undefined) return 'read';
  throw functionRefused(routine, `is written in ${routine.language}, so what it reads cannot be checked`);
}

export function ruleOnType(type: TypeFact): Ruling {
  if (type.extension !== undefined || isSystemSchema(type.schema)) return 'harmless';
  return type.definition === undefined ? 'harmless' : 'read';
}

export function checkSetting(name: string | undefined): void {
  if (name !== undefined && !IS_SECRET.test(name)) return;
  const message = name
    ? `The setting ${name} may hold a secret.`
    : 'current_setting needs the name as a plain literal.';
  throw new CutoverError('outside_product', message, '`list_settings` shows the settings, with secrets hidden.');
}
