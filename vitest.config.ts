import { configDefaults, defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['**/*.test.ts'],
    exclude: [...configDefaults.exclude, 'dist/**', '.cache/**'],
    globalSetup: 'testing/global-setup.ts',
    setupFiles: 'testing/file-setup.ts',
    // Tests start real servers, which compete with the workers for as few as two cores.
    maxWorkers: 2,
    testTimeout: 120_000,
    hookTimeout: 120_000,
    teardownTimeout: 30_000,
    expect: { poll: { timeout: 20_000 } },
  },
});
