"""What a change does to a cloud resource. The dynamic providers, the sandbox and the review all ask it."""
