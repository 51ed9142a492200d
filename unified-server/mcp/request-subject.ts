import { ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server';
import { CutoverError, messageOf } from '../../core/errors.ts';
import { isObject } from '../../core/json.ts';

/** The methods that go to `ToolSource.request`. */
export const OTHER_METHODS = /^(resources|prompts|completion)\//;

/** Whether a request is logged. Clients list what there is on their own, so that is not use. */
export function isUse(method: string): boolean {
  return method === 'tools/call' || (OTHER_METHODS.test(method) && !method.endsWith('/list'));
}

/** Throws unless a request that is about one tool, resource or prompt names it with a string. */
export function checkSubject(method: string, params: Record<string, unknown>): void {
  const check = (value: unknown, path: string): void => {
    if (typeof value !== 'string')
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, `${method} needs \`${path}\`, a string.`);
  };
  if (method === 'tools/call') {
    if (typeof params.name === 'string' && isObject(params.arguments ?? {})) return;
    const reason = 'A call needs `name` as a string, and `arguments` as an object.';
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, reason);
  }
  if (/^resources\/(read|subscribe|unsubscribe)$/.test(method)) check(params.uri, 'uri');
  else if (method === 'prompts/get') check(params.name, 'name');
  else if (method === 'completion/complete') {
    const ref = isObject(params.ref) ? params.ref : {};
    const key = ref.type === 'ref/prompt' ? 'name' : 'uri';
    check(ref[key], `ref.${key}`);
  }
}

/** What the log says of a request that failed one of the protocol's checks. */
export function malformed(thrown: unknown): CutoverError {
  return new CutoverError('invalid_arguments', messageOf(thrown), 'Correct the request.');
}
