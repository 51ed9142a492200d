import type { z } from 'zod';
import type { State } from '../../streams/state.ts';
import type { Principal } from '../access/principal.ts';
import type { AdminDatabase, Database } from '../postgres/database.ts';
import type { Tenancy } from '../postgres/neighbours.ts';
import type { Rows } from '../postgres/rows.ts';
import type { Targets } from '../postgres/targets.ts';

/**
 * `read` changes nothing, and may be replayed. `state` writes only to Cutover's own state.
 * `admin` changes the database, and needs the `admin` scope. `server` reads, and takes no product.
 */
export type Effect = 'read' | 'state' | 'admin' | 'server';

/** Rows, or plain data that becomes JSON. */
export type Output = Rows | object;

/** What a handler may know of the call beyond its arguments. */
export interface Call {
  principal: Principal;
  state: State;
  /** Opens another target, by the same grants as the first. */
  open(product: string, instance: string | undefined): Promise<Database>;
  /** Who else is in the call's database. */
  tenancy(): Promise<Tenancy>;
}

export interface AdminCall extends Call {
  /** The call's database, deaf to its cancellation, for clearing up after an interrupted command. */
  uncancellable(): Promise<AdminDatabase>;
}

type ServerCall = Omit<Call, 'tenancy'>;

/** What a tool that takes no product is given. */
export interface ServerView {
  principal: Principal;
  targets: Targets;
  build(): string;
}

interface Description<Shape extends z.ZodRawShape> {
  name: string;
  description: string;
  input?: Shape;
  /** Columns and keys whose values move from one call to the next. A comparison checks all the others. */
  volatile?: readonly string[];
}

type Arguments<Shape extends z.ZodRawShape> = z.output<z.ZodObject<Shape>>;
type Definition<Given, Shape extends z.ZodRawShape, More> = Description<Shape> & {
  run(given: Given, input: Arguments<Shape>, call: More): Output | Promise<Output>;
};

type DatabaseTool = Definition<Database, z.ZodRawShape, Call> & { effect: Exclude<Effect, 'server'> };
type ServerTool = Definition<ServerView, z.ZodRawShape, ServerCall> & { effect: 'server' };
export type BuiltInTool = DatabaseTool | ServerTool;

function withEffect<Given, More = Call>(effect: Effect) {
  return <Shape extends z.ZodRawShape = Record<never, never>>(
    definition: Definition<Given, Shape, More>,
  ): BuiltInTool => ({ ...definition, effect }) as BuiltInTool;
}

export const readTool = withEffect<Database>('read');
export const stateTool = withEffect<Database>('state');
export const adminTool = withEffect<AdminDatabase, AdminCall>('admin');
export const serverTool = withEffect<ServerView, ServerCall>('server');
