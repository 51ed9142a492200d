import type { BuiltInTool } from '../tool.ts';
import { listPrivileges, listRoles } from './grants.ts';
import { listPolicies } from './policies.ts';

export const security: readonly BuiltInTool[] = [listRoles, listPrivileges, listPolicies];
