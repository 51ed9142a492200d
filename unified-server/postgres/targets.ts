import { CutoverError } from '../../core/errors.ts';
import { isGranted, type Principal } from '../access/principal.ts';
import { limitsOf, type ProductsConfig, targetDigests } from './config.ts';
import { Target } from './target.ts';

/** Every configured instance of every product. The one place where a call's names become a database. */
export class Targets {
  readonly all: readonly Target[];
  /** By `product/instance`. */
  readonly digests: Record<string, string>;
  readonly #byProduct: ReadonlyMap<string, Target[]>;

  constructor(config: ProductsConfig) {
    this.#byProduct = new Map(
      [...config.products].map(([name, product]) => [
        name,
        [...product.instances].map(
          ([instance, { url }]) => new Target(name, instance, product, url, limitsOf(config, product)),
        ),
      ]),
    );
    this.all = [...this.#byProduct.values()].flat();
    this.digests = targetDigests(config);
  }

  granted(principal: Principal): Target[] {
    return this.all.filter(({ product, instance }) => isGranted(principal, product, instance));
  }

  /** What is not granted gets the very answer of what does not exist, so that names cannot be probed. */
  resolve(principal: Principal, product: string, instance: string | undefined): Target {
    const instances = this.#byProduct.get(product) ?? [];
    const granted = instances.filter((target) => isGranted(principal, product, target.instance));
    if (instance === undefined && instances.length > 1 && granted.length > 0) {
      const hint = `Name one of: ${granted.map((target) => target.instance).join(', ')}.`;
      throw new CutoverError('instance_required', `${product} has several instances, and none was named.`, hint);
    }
    const target = granted.find((candidate) => instance === undefined || candidate.instance === instance);
    if (target) return target;
    const hint = '`list_targets` shows the products and instances that this token may use.';
    throw new CutoverError('unknown_target', 'That product or instance does not exist, or is not granted.', hint);
  }

  close(): void {
    for (const { pool } of this.all) pool.close();
  }
}
