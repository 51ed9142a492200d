import { z } from 'zod';
import { CutoverError, type Outcome } from '../../core/errors.ts';
import { isObject } from '../../core/json.ts';
import { ROOT_ENDPOINT } from '../../unified-server/access/principal.ts';
import { firstText, type Tool, type ToolSource } from '../../unified-server/mcp/tool-source.ts';
import type { ArgumentNames } from '../../unified-server/tools/argument-names.ts';
import { type ApiRequest, contextOf, inputOf } from './request.ts';

export interface Tried {
  outcome: Outcome;
  /** As the tool wrote it, so that numbers keep their digits. */
  text: string;
}

export async function tools(request: ApiRequest): Promise<{ tools: Tool[]; argumentNames: ArgumentNames }> {
  const { operator, sources } = request;
  const usable = ({ _meta }: Tool): boolean =>
    _meta?.['cutover/scope'] !== 'admin' || operator.scopes.includes('admin');
  const listed = await endpointOf(request).listTools(contextOf(request));
  return { tools: listed.filter(usable), argumentNames: sources.argumentNames };
}

export async function call(request: ApiRequest): Promise<Tried> {
  const wanted = inputOf(request, {
    tool: z.string(),
    arguments: z.custom<Record<string, unknown>>(isObject, 'must be an object'),
  });
  const { outcome, result } = await endpointOf(request).callTool(wanted, contextOf(request));
  return { outcome, text: firstText(result) ?? '' };
}

function endpointOf({ sources, operator }: ApiRequest): ToolSource {
  if (!sources.tools) {
    throw new CutoverError('not_found', 'This server does not serve `/mcp`.', 'Start it without `--endpoint`.');
  }
  if (operator.endpoints.includes(ROOT_ENDPOINT)) return sources.tools;
  throw new CutoverError('forbidden', 'Your token does not open `/mcp`.', 'Create one without `--endpoint`.');
}
