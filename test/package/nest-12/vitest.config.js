export default {
  test: { globals: true, include: ['test/*.spec.ts'], setupFiles: ['src/loopback-only.ts'], testTimeout: 30_000 },
};
