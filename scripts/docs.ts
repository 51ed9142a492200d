// Writes the generated pages of the manual.
import { writeFileSync } from 'node:fs';
import { pages } from './reference/pages.ts';

for (const [path, write] of Object.entries(pages)) {
  writeFileSync(new URL(`../${path}`, import.meta.url), write());
  console.log(path);
}
