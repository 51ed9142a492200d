#!/usr/bin/env node
import { enableCompileCache } from 'node:module';
import { setFlagsFromString } from 'node:v8';

// V8 otherwise takes some objects of a call for long-lived, and they keep the whole call until a major collection.
setFlagsFromString('--no-allocation-site-pretenuring');
enableCompileCache();
const { run } = await import('./program.ts');

const stopping = new AbortController();
// A second signal finds no listener, and ends the process at once.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => stopping.abort());
// As when piped into `head`.
process.stdout.on('error', () => stopping.abort());

const { env: environment, stdin, stdout, stderr } = process;
const terminal = { environment, cwd: process.cwd(), stdin, stdout, stderr, signal: stopping.signal };
process.exitCode = await run(process.argv.slice(2), terminal);
