import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { unescape as percentDecoded } from 'node:querystring';
import { parseEnvFile } from '../../core/env-file.ts';
import { CutoverError } from '../../core/errors.ts';
import type { ClientEntry } from './client-file.ts';
import { mayBeSecret, secretsAmong } from './secret-words.ts';
import type { Variables } from './variables.ts';

/** An entry's variables, with those of its `envFile` under them. */
export function environmentOf(entry: ClientEntry, workspace: string): Record<string, string> {
  const file = entry.envFile?.replace('${workspaceFolder}', () => workspace).replace('${userHome}', homedir);
  return { ...(file && parseEnvFile(resolve(workspace, file))), ...withoutNulls(entry.env) };
}

/** The keys that say where the server is. Every header and variable counts as a secret, and so does what may be one. */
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
    const [, scheme = '', user, rest = entry.url] = /^(\w+:\/\/)([^/?#]*)@(.*)$/.exec(entry.url) ?? [];
    if (user?.includes('${')) {
      const hint = 'Put the credentials in an Authorization header in that file, and import again.';
      throw new CutoverError('invalid_file', `${entry.name}: the user or password in its url is a variable.`, hint);
    }
    const basic = user && { Authorization: `Basic ${Buffer.from(percentDecoded(user)).toString('base64')}` };
    return {
      url: variables.written(scheme + rest, {
        label: `${label}_url`,
        secret: mayBeSecret(scheme + rest),
        workspace,
      }),
      headers: hidden({ ...basic, ...withoutNulls(entry.headers) }),
    };
  }

  // Claude Desktop fills in nothing, and launchers such as mcp-remote then read `${NAME}` from their own environment.
  const own = Object.keys(env).filter((name) => !env[name]?.includes('${'));
  const place = { label: `${label}_arg`, workspace, own };
  const words = [entry.command as string, ...entry.args];
  const secret = secretsAmong(words, Object.keys(env));
  const [command, ...args] = words.map((word, index) => variables.written(word, { ...place, secret: secret[index] }));
  const cwd = entry.cwd ?? entry.workspace;
  return {
    command,
    args: args.length > 0 ? args : undefined,
    env: hidden(env),
    cwd: cwd && variables.written(cwd.startsWith('${') ? cwd : resolve(workspace, cwd), place),
  };
}

function withoutNulls(values: Record<string, string | null>): Record<string, string> {
  return Object.fromEntries(Object.entries(values).filter((pair): pair is [string, string] => pair[1] !== null));
}
