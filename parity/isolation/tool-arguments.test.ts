import { expect, it } from 'vitest';
import { z } from 'zod';
import { argumentsFor, targetSlots } from './tool-arguments.ts';

const names = { product: 'produto', instance: 'instancia' };
const target = { produto: z.string(), instancia: z.string().optional() };
const input = z.strictObject({
  ...target,
  otherProduto: z.string().optional(),
  otherInstancia: z.string().optional(),
  against: z.strictObject(target).optional(),
  kind: z.enum(['table', 'view']),
  columns: z.array(z.string().max(5)).min(2),
  pid: z.int().positive(),
  either: z.union([z.boolean(), z.string()]),
  limit: z.int().optional(),
});
const tool: any = { name: 'compare', inputSchema: z.toJSONSchema(input) };

it('finds every argument that points a tool at a product', () => {
  expect(targetSlots(tool, names)).toEqual(['/produto', '/otherProduto', '/against/produto']);
});

it("makes arguments that fit a tool's schema, with each slot pointed apart", () => {
  const made = argumentsFor(tool, names, (slot) => ({ product: slot, instance: `${slot}!` }));
  expect(input.parse(made)).toMatchObject({
    instancia: '/produto!',
    otherProduto: '/otherProduto',
    otherInstancia: '/otherProduto!',
    against: { produto: '/against/produto', instancia: '/against/produto!' },
  });
  expect(made).not.toHaveProperty('limit');
});
