#!/usr/bin/env node
import module from 'node:module';
import { setFlagsFromString } from 'node:v8';

// Node 24 takes 550 MB to optimise the one huge function of the SQL parser's WebAssembly, to save 7 µs a statement.
setFlagsFromString('--no-wasm-tier-up --no-wasm-dynamic-tiering');
// V8 otherwise takes some objects of a call for long-lived, and they keep the whole call until a major collection.
setFlagsFromString('--no-allocation-site-pretenuring');
// Node 20 has none.
(module as { enableCompileCache?(): unknown }).enableCompileCache?.();
const { run } = await import('./program.ts');

const stopping = new AbortController();
// A second signal finds no listener, and ends the process at once.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => stopping.abort());
// As when piped into `head`.
process.stdout.on('error', () => stopping.abort());

const { env: environment, stdin, stdout, stderr } = process;
const terminal = { environment, cwd: process.cwd(), stdin, stdout, stderr, signal: stopping.signal };
process.exitCode = await run(process.argv.slice(2), terminal);
