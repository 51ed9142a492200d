import { calls } from './calls.tsx';
import { checklist } from './checklist.tsx';
import { gateway } from './gateway.tsx';
import { isolation } from './isolation.tsx';
import { migration } from './migration.tsx';
import { mismatches } from './mismatches.tsx';
import type { Page } from './page.ts';
import { tryTool } from './try-tool.tsx';

/** In the order of the menu. */
export const pages: [Page, ...Page[]] = [migration, mismatches, checklist, isolation, calls, tryTool, gateway];
