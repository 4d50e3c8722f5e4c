"""The `import` command: from a manifest to a data directory."""
