import { readFile } from 'node:fs/promises';
import type { ServerResponse } from 'node:http';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { CutoverError } from '../core/errors.ts';

const BUILT = join(createRequire(import.meta.url).resolve('mcp-cutover/package.json'), '../dist/console/page');

const ASSETS = new Map([
  ['/console', { file: 'index.html', type: 'text/html' }],
  ['/console/main.js', { file: 'main.js', type: 'text/javascript' }],
  ['/console/style.css', { file: 'style.css', type: 'text/css' }],
  ['/console/icon.svg', { file: 'icon.svg', type: 'image/svg+xml' }],
]);

export async function sendAsset(path: string, response: ServerResponse): Promise<void> {
  const asset = ASSETS.get(path.replace(/\/$/, ''));
  if (!asset) throw new CutoverError('not_found', 'Nothing is served at this path.', 'The console is at /console.');
  const content = await readFile(join(BUILT, asset.file));
  response.writeHead(200, { 'content-type': `${asset.type}; charset=utf-8` }).end(content);
}
