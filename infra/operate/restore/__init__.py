"""Brings a module back from a backup, as one transaction: docs/operating.md."""
