"""A fake of Google's APIs for the provider to apply to. It fills in and refuses what Google is known to."""
