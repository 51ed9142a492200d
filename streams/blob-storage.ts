export type Bytes = AsyncIterable<Uint8Array>;

export interface BlobKey {
  owner: string;
  /** Hexadecimal, and never used twice. */
  id: string;
}

export interface BlobFacts {
  name: string;
  size: number;
  /** In base64url. */
  sha256: string;
  expiresAt: number;
}

export interface FoundBlob extends BlobFacts {
  /** Holds nothing open until its bytes are asked for, and takes them no faster than they are. */
  read(): Bytes;
}

/** Keeps bytes, and what is known of them, by owner. It checks no quota and no digest. */
export interface BlobStorage {
  /** `describe` is called once the bytes have ended. Where they end in an error, nothing is kept. */
  write(key: BlobKey, bytes: Bytes, describe: () => BlobFacts): Promise<BlobFacts>;
  find(key: BlobKey): Promise<FoundBlob | undefined>;
  /** Of an owner's whole blobs, by id. */
  sizes(owner: string): Promise<Map<string, number>>;
  remove(key: BlobKey): Promise<void>;
  /** Removes what has expired by this time, and what a writer has abandoned. */
  sweep(now: number): Promise<void>;
  close(): Promise<void>;
}
