// Lets `npm start` and `npm test` be the first command in a fresh clone: installs if needed, and builds.
import { execSync } from 'node:child_process';
import { statSync } from 'node:fs';

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const installed = changedAt('node_modules/.package-lock.json') >= changedAt('package-lock.json');

// `npm ci` builds too, through the `prepare` script.
execSync(installed ? 'npm run --silent build' : 'npm ci --include=dev', { stdio: ['ignore', 2, 2] });
