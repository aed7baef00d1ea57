"""Takes over a deployment that Cluster Toolkit made."""
