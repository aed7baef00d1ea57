"""Plays a `pulumi up` against the model of the cloud, to learn its steps and which of them would fail."""
