#!/usr/bin/env node
import { enableCompileCache } from 'node:module';
import { tuneHeap } from './heap.ts';

tuneHeap('calls');
enableCompileCache();
const { run } = await import('./program.ts');

const stopping = new AbortController();
// A second signal finds no listener, and ends the process at once.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => stopping.abort());
// As when piped into `head`.
process.stdout.on('error', () => stopping.abort());

const { env: environment, stdin, stdout, stderr } = process;
const terminal = { environment, cwd: process.cwd(), stdin, stdout, stderr, signal: stopping.signal, ownsProcess: true };
process.exitCode = await run(process.argv.slice(2), terminal);
