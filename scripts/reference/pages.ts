import { readFileSync } from 'node:fs';
import { z } from 'zod';
import { configSchema } from '../../cli/config.ts';
import { errorCodes } from '../../core/errors.ts';
import { EVENT_VERSION, eventSchema } from '../../streams/events.ts';
import { DEFAULT_LIMITS, limitsSchema } from '../../unified-server/postgres/config.ts';
import { groups } from '../../unified-server/tools/groups.ts';
import { publish } from '../../unified-server/tools/published.ts';
import type { BuiltInTool, Effect } from '../../unified-server/tools/tool.ts';
import { FIELD_COLUMNS, fieldRows, type Schema } from './fields.ts';
import { code, page, table } from './markdown.ts';

const EFFECTS: Record<Effect, string> = {
  read: '',
  server: 'Takes no product.',
  state: "Writes to Cutover's own state, never to the database.",
  admin: 'Changes the database. Needs the `admin` scope.',
};

function toolSection(tool: BuiltInTool): string[] {
  const { inputSchema } = publish(tool, z.strictObject(tool.input ?? {}));
  return [
    `### ${code(tool.name)}`,
    `${tool.description} ${EFFECTS[tool.effect]}`,
    table(['Argument', ...FIELD_COLUMNS], fieldRows(inputSchema as Schema)),
  ];
}

function tools(): string {
  const links = (members: readonly BuiltInTool[]): string =>
    members.map(({ name }) => `[${code(name)}](#${name})`).join(' ');
  return page(
    'Tools',
    `Unless its entry says otherwise, a tool only reads, and takes \`product\` and \`instance\` beside the arguments listed.
\`instance\` may be left out where the product has only one. \`argumentNames\` in the [configuration](configuration.md)
renames the two. An unknown argument is refused. A failure has one of the [error codes](errors.md).`,
    'A listing that is cut short has `truncated: true` and a `nextOffset`. Pass that as `offset` for the next page.',
    table(
      ['Group', 'Tools'],
      Object.entries(groups).map(([group, members]) => [group, links(members)]),
    ),
    ...Object.entries(groups).flatMap(([group, members]) => [`## ${group}`, ...members.flatMap(toolSection)]),
  );
}

function errors(): string {
  return page(
    'Errors',
    `A failed call is an \`isError\` result whose text is JSON: a \`code\` for programs, a \`message\` with the cause, and a
\`hint\` on what to do. With \`--json\`, a command that cannot run prints the same to stderr.`,
    'The outcome is what the log records: `refused` where Cutover said no, `error` where the work was tried and failed.',
    table(
      ['Code', 'Outcome', 'Meaning'],
      Object.entries(errorCodes).map(([name, row]) => [code(name), ...row]),
    ),
  );
}

function configJsonSchema(): z.core.JSONSchema.BaseSchema {
  const schema = z.toJSONSchema(configSchema, {
    io: 'input',
    unrepresentable: 'any',
    // Zod leaves out the default of a value that it transforms.
    override: ({ zodSchema: { _zod }, jsonSchema }) => {
      if (_zod.def.type === 'default' && typeof _zod.def.defaultValue === 'string')
        jsonSchema.default = _zod.def.defaultValue;
    },
  });
  // Limits have no defaults in the schema, since a product's fall back on the general ones.
  const limits = (schema.properties as { limits: Schema }).limits.properties as Record<string, Schema>;
  for (const name of limitsSchema.keyof().options) limits[name] = { ...limits[name], default: DEFAULT_LIMITS[name] };
  return schema;
}

function configuration(): string {
  const schema = configJsonSchema();
  const sections = Object.entries(schema.properties ?? {}).map(([key, field]) => ({
    key,
    rows: fieldRows({ properties: { [key]: field }, required: schema.required }),
  }));
  const head = ['Key', ...FIELD_COLUMNS];
  return page(
    'Configuration',
    readFileSync(new URL('configuration-intro.md', import.meta.url), 'utf8'),
    '## General',
    table(
      head,
      sections.flatMap(({ rows }) => (rows.length === 1 ? rows : [])),
    ),
    ...sections.flatMap(({ key, rows }) => (rows.length > 1 ? [`## ${code(key)}`, table(head, rows)] : [])),
  );
}

function eventJsonSchema(): string {
  // As input, so that it allows the fields which later releases add.
  const schema = z.toJSONSchema(eventSchema, { io: 'input' });
  return `${JSON.stringify({ title: `A Cutover event, version ${EVENT_VERSION}`, ...schema }, null, 2)}\n`;
}

/** Each generated page, by its path in the repository. */
export const pages: Record<string, () => string> = {
  'docs/tools.md': tools,
  'docs/errors.md': errors,
  'docs/configuration.md': configuration,
  'cutover.schema.json': () => `${JSON.stringify(configJsonSchema(), null, 2)}\n`,
  [`docs/event.v${EVENT_VERSION}.schema.json`]: eventJsonSchema,
};
