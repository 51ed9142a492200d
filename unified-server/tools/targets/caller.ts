import { version } from '../../../core/build.ts';
import { serverTool } from '../tool.ts';

export const listTargets = serverTool({
  name: 'list_targets',
  description: 'The products and instances that you may use. Start here: every database tool takes one of each.',
  run: ({ principal, targets }) => ({
    targets: targets.granted(principal).map(({ product, instance, config }) => ({
      product,
      instance,
      schemas: config.schemas,
      description: config.description,
    })),
  }),
});

export const whoami = serverTool({
  name: 'whoami',
  description: "Your token's name, grants and scopes, and the server's version.",
  run: ({ principal, targets, build }) => {
    const names = targets.granted(principal).map(({ product, instance }) => `${product}/${instance}`);
    const digests = Object.fromEntries(names.map((name) => [name, targets.digests[name]]));
    const { name, grants, scopes } = principal;
    return { name, grants, scopes, server: { version, build: build(), targets: digests } };
  },
});
