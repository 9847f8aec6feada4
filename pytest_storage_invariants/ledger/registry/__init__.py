"""The registry: what it declares (`model`), and how it is loaded, merged and added to."""
