import type { BuiltInTool } from '../tool.ts';
import { compareSchemas } from './compare.ts';
import { listConstraints, listIndexes, listRelationships } from './constraints.ts';
import { getDefinition } from './definitions.ts';
import { describeTable } from './describe.ts';
import { schemaDiagram } from './diagram.ts';
import { listMigrations } from './migrations.ts';
import { searchObjects } from './objects.ts';
import { listPartitions } from './partitions.ts';
import { listFunctions, listTriggers } from './routines.ts';
import { listSequences } from './sequences.ts';
import { listSchemas, listTables, listViews } from './tables.ts';
import { listExtensions, listTypes } from './user-types.ts';

export const schema: readonly BuiltInTool[] = [
  listSchemas,
  listTables,
  describeTable,
  searchObjects,
  listViews,
  listIndexes,
  listConstraints,
  listRelationships,
  listFunctions,
  listTriggers,
  listSequences,
  listTypes,
  listPartitions,
  listExtensions,
  getDefinition,
  listMigrations,
  compareSchemas,
  schemaDiagram,
];
