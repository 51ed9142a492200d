import { isOperatorOf } from '../../decommission/gate.ts';
import { Routes, type Setting } from '../../legacy-shims/routes.ts';
import { type ApiRequest, grantedTargets } from './request.ts';

export interface ShimSummary extends Setting {
  name: string;
  target: string;
}

export interface Session {
  operator: string;
  targets: string[];
  grantedAll: boolean;
  shims: ShimSummary[];
}

/** Reads no log, so that a rollback is within reach even while the log is not. */
export async function session(request: ApiRequest): Promise<Session> {
  const { sources, operator } = request;
  const routes = new Routes(sources.state, sources.log);
  const shims = [...sources.shims]
    .filter(([, target]) => isOperatorOf(operator, target))
    .map(([name, target]) => ({ name, target, ...routes.settingOf(name) }));
  return {
    operator: operator.name,
    targets: grantedTargets(request),
    grantedAll: isOperatorOf(operator, '*/*'),
    shims,
  };
}
