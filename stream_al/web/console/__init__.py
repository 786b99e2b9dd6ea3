"""The operator's labelling page and its JSON API. docs/guides/console.md is the manual."""
