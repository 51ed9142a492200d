import { randomUUID } from 'node:crypto';
import { isObject } from '../../core/json.ts';
import { nameIn } from './protocol-server.ts';

const MAX_CLIENT_NAME = 200;

/** Each capability that decides what a client may be asked, by its letter in a session's id. */
const LETTERS: [letter: string, capability: string, part?: string][] = [
  ['s', 'sampling'],
  ['t', 'sampling', 'tools'],
  ['c', 'sampling', 'context'],
  ['e', 'elicitation'],
  ['f', 'elicitation', 'form'],
  ['u', 'elicitation', 'url'],
  ['r', 'roots'],
];

/** An id that carries what `initialize` said of the client, so that nothing has to be kept. */
export function newSessionId({ clientInfo, capabilities }: Record<string, unknown> = {}): string {
  const name = nameIn(clientInfo)?.slice(0, MAX_CLIENT_NAME) ?? '';
  const letters = LETTERS.filter(([, capability, part]) => {
    const declared = isObject(capabilities) && capabilities[capability];
    return isObject(declared) && (!part || isObject(declared[part]));
  }).map(([letter]) => letter);
  return `${randomUUID()}.${Buffer.from(name).toString('base64url')}.${letters.join('')}`;
}

export function clientOf(sessionId: string | undefined): string | undefined {
  const name = sessionId?.split('.')[1];
  return name ? Buffer.from(name, 'base64url').toString() : undefined;
}

export function capabilitiesOf(sessionId: string | undefined): Record<string, unknown> {
  const letters = sessionId?.split('.')[2] ?? '';
  const capabilities: Record<string, object> = {};
  for (const [letter, capability, part] of LETTERS) {
    if (letters.includes(letter))
      capabilities[capability] = { ...capabilities[capability], ...(part && { [part]: {} }) };
  }
  return capabilities;
}
