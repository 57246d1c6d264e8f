"""Everything that depends on how litellm works: loading it, tapping its requests, and its model table."""
