import { createRequire } from 'node:module';

export const OLD_TOKEN = 'the-old-static-token';

/** The script of the real `server-postgres`. */
export const SERVER_POSTGRES = createRequire(import.meta.url).resolve(
  '@modelcontextprotocol/server-postgres/dist/index.js',
);
