"""Studies and models on disk, in open formats and without pickle. docs/formats.md describes them."""
