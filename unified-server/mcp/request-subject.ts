import { ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server';
import { isObject } from '../../core/json.ts';

/** Throws unless a request that is about one resource or prompt names it with a string. */
export function checkSubject(method: string, params: Record<string, unknown>): void {
  const check = (value: unknown, path: string): void => {
    if (typeof value !== 'string')
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, `${method} needs \`${path}\`, a string.`);
  };
  if (/^resources\/(read|subscribe|unsubscribe)$/.test(method)) check(params.uri, 'uri');
  else if (method === 'prompts/get') check(params.name, 'name');
  else if (method === 'completion/complete') {
    const ref = isObject(params.ref) ? params.ref : {};
    const key = ref.type === 'ref/prompt' ? 'name' : 'uri';
    check(ref[key], `ref.${key}`);
  }
}
