"""Asks Google, read-only, what a blueprint cannot tell: docs/check.md."""
