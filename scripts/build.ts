// Builds `dist/`, apart from the declarations, which `tsc` adds.
import { globSync, rmSync } from 'node:fs';
import { normalize } from 'node:path';
import { build } from 'esbuild';

const shared = { bundle: true, format: 'esm', logLevel: 'warning' } as const;
const THREADS = ['cli/demo/database-worker.ts', 'legacy-shims/judge-thread.ts'];

// Loading our modules one by one takes an eighth of the start. Dependencies stay packages, which users can update.
const { metafile } = await build({
  ...shared,
  entryPoints: ['cli/main.ts', 'cli/program.ts', 'cli/index.ts', 'cli/isolation.ts', ...THREADS],
  platform: 'node',
  packages: 'external',
  splitting: true,
  // All in one folder, so that a thread lies beside whichever chunk starts it.
  outdir: 'dist/cli',
  entryNames: '[name]',
  metafile: true,
});

// A chunk of an earlier build would count toward the digest of this one.
const built = new Set(Object.keys(metafile.outputs).map(normalize));
for (const file of globSync('dist/**/*.js')) if (!built.has(file)) rmSync(file);

await build({
  ...shared,
  entryPoints: ['main.tsx', 'style.css', 'index.html', 'icon.svg'].map((file) => `console/page/${file}`),
  minify: true,
  loader: { '.html': 'copy', '.svg': 'copy' },
  outdir: 'dist/console/page',
});
