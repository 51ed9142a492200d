import { resolve } from 'node:path';
import { readEnvFile } from '../../core/env-file.ts';
import type { ClientEntry } from './client-file.ts';
import type { Variables } from './variables.ts';

const SECRET_WORD = /key|token|secret|passw|auth|credential|cookie|dsn|header/i;
/** A URL with a user or a query, or a long run of letters and digits such as keys are made of. */
const SECRET_LOOK = /:\/\/[^/\s]*@|:\/\/\S*\?|\/\/[^:/]*:.*@|(?=[\w-]*\d)(?=[\w-]*[a-z])[\w-]{20}/i;

/** An entry's variables, with those of its `envFile` under them. */
export function environmentOf(entry: ClientEntry, workspace: string): Record<string, string> {
  const path = entry.envFile && resolve(workspace, entry.envFile.replace('${workspaceFolder}', workspace));
  return { ...(path && readEnvFile(path)), ...withoutNulls(entry.env) };
}

/** The keys that say where the server is. Every header and variable counts as a secret, and so does what looks like one. */
export function addressIn(entry: ClientEntry, label: string, workspace: string, variables: Variables): object {
  const env = environmentOf(entry, workspace);
  const hidden = (values: Record<string, string>): object | undefined => {
    const pairs = Object.entries(values).map(([name, value]) => [
      name,
      variables.written(value, { label: `${label}_${name}`, secret: true, workspace }),
    ]);
    return pairs.length > 0 ? Object.fromEntries(pairs) : undefined;
  };

  if (entry.url !== undefined) {
    // Credentials go in a header, as the client sends them.
    const [, scheme = '', user, rest = entry.url] = /^(\w+:\/\/)([^/@${]*)@(.*)$/.exec(entry.url) ?? [];
    const basic = user && { Authorization: `Basic ${Buffer.from(decodeURIComponent(user)).toString('base64')}` };
    return {
      url: variables.written(scheme + rest, {
        label: `${label}_url`,
        secret: SECRET_LOOK.test(scheme + rest),
        workspace,
      }),
      headers: hidden({ ...basic, ...withoutNulls(entry.headers) }),
    };
  }

  // Claude Desktop fills in nothing, and launchers such as mcp-remote then read `${NAME}` from their own environment.
  const place = { label: `${label}_arg`, workspace, own: env };
  const args = entry.args.map((arg, index) => {
    const flag = entry.args[index - 1] ?? '';
    const named =
      (flag.startsWith('-') && !flag.includes('=') && !arg.startsWith('-') ? flag : '') +
      (/^[^=:]*(?=[=:])/.exec(arg) ?? '');
    return variables.written(arg, { ...place, secret: SECRET_LOOK.test(arg) || SECRET_WORD.test(named) });
  });
  const cwd = entry.cwd ?? entry.workspace;
  return {
    command: variables.written(entry.command as string, place),
    args: args.length > 0 ? args : undefined,
    env: hidden(env),
    cwd: cwd && variables.written(cwd.startsWith('${') ? cwd : resolve(workspace, cwd), place),
  };
}

function withoutNulls(values: Record<string, string | null>): Record<string, string> {
  return Object.fromEntries(Object.entries(values).filter((pair): pair is [string, string] => pair[1] !== null));
}
