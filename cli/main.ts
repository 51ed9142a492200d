#!/usr/bin/env node
import { enableCompileCache } from 'node:module';
import { setFlagsFromString } from 'node:v8';

// V8 otherwise takes some objects of a call for long-lived, and they keep the whole call until a major collection.
setFlagsFromString('--no-allocation-site-pretenuring');
// By default V8 shrinks its heap after a pause of 8 s. That drops compiled code, and halves the rate of the next burst.
setFlagsFromString('--memory-reducer-delay-ms=300000');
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
