export default {
  build: {
    rollupOptions: {
      // The AI SDK's "use client" lines and zod's comments mean nothing to this bundle.
      onwarn(warning, warn) {
        if (!warning.id?.includes("node_modules")) warn(warning);
      },
    },
    chunkSizeWarningLimit: 1000,
  },
};
