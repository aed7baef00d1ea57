"""What a stack has deployed, read from its Pulumi state and from nothing else."""
