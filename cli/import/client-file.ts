import { basename, dirname } from 'node:path';
import { type ParseError, parse, printParseErrorCode } from 'jsonc-parser';
import { z } from 'zod';
import { CutoverError } from '../../core/errors.ts';
import { isObject } from '../../core/json.ts';
import { readTextFile } from '../../core/text-file.ts';

const text = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const texts = z.record(z.string(), text.nullable()).default({});

/** Clients add keys of their own, such as `autoApprove`, which say nothing of the server. */
const entrySchema = z
  .object({
    type: z.string().optional(),
    command: z.string().min(1).optional(),
    args: z.array(text).default([]),
    env: texts,
    envFile: z.string().optional(),
    cwd: z.string().optional(),
    url: z.string().min(1).optional(),
    headers: texts,
    disabled: z.boolean().default(false),
    sandboxEnabled: z.boolean().optional(),
    oauth: z.unknown().optional(),
    auth: z.unknown().optional(),
    headersHelper: z.unknown().optional(),
  })
  .refine(({ command, url }) => (command === undefined) !== (url === undefined), 'needs either `command` or `url`');

export type ClientEntry = z.infer<typeof entrySchema> & {
  name: string;
  /** The project that it belongs to, from which its relative paths start. */
  workspace: string | undefined;
};

export interface ClientFile {
  /** The key that holds the entries: `servers` in VS Code. */
  key: 'mcpServers' | 'servers';
  entries: ClientEntry[];
}

/** Reads the MCP configuration of Claude Desktop, Claude Code, Cursor or VS Code. */
export function readClientFile(path: string): ClientFile {
  const invalid = (message: string): CutoverError =>
    new CutoverError('invalid_file', message, 'Give the file in which your client lists its MCP servers.');
  const written = readTextFile(path);
  const errors: ParseError[] = [];
  const root: unknown = parse(written, errors, { allowTrailingComma: true });
  if (errors[0]) {
    const line = written.slice(0, errors[0].offset).split('\n').length;
    throw invalid(`${path}:${line}: this is not valid JSON: ${printParseErrorCode(errors[0].error)}`);
  }

  const member = (value: unknown, key: string): Record<string, unknown> =>
    isObject(value) && isObject(value[key]) ? value[key] : {};
  const ofVsCode = { ...member(root, 'servers'), ...member(member(root, 'mcp'), 'servers') };
  const sections: [workspace: string | undefined, entries: Record<string, unknown>, switchedOff?: unknown[]][] = [
    [workspaceOf(path), { ...member(root, 'mcpServers'), ...ofVsCode }],
    // Claude Code keeps each project's own servers in the user's file.
    ...Object.entries(member(root, 'projects')).map(([folder, project]): (typeof sections)[number] => [
      folder,
      member(project, 'mcpServers'),
      isObject(project) ? [project.disabledMcpServers].flat() : [],
    ]),
  ];
  const problems: string[] = [];
  const entries = sections.flatMap(([workspace, section, switchedOff = []]) =>
    Object.entries(section).flatMap(([name, entry]) => {
      const { data, error } = entrySchema.safeParse(entry);
      for (const issue of error?.issues ?? [])
        problems.push(`${path}: ${[name, ...issue.path].join('.')}: ${issue.message}`);
      return data ? { ...data, name, workspace, disabled: data.disabled || switchedOff.includes(name) } : [];
    }),
  );
  if (problems.length > 0) throw invalid(problems.join('\n'));
  if (entries.length === 0) throw invalid(`${path} lists no server under "mcpServers" or "servers".`);
  return { key: Object.keys(ofVsCode).length > 0 ? 'servers' : 'mcpServers', entries };
}

function workspaceOf(path: string): string | undefined {
  const folder = dirname(path);
  if (['.vscode', '.cursor'].includes(basename(folder))) return dirname(folder);
  return basename(path) === '.mcp.json' ? folder : undefined;
}
