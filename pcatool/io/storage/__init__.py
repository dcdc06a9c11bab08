"""Where bytes come from: paths, globs, stores and archives."""
