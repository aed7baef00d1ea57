"""The commands that act on a deployed stack: docs/operating.md."""
