"""The operator's labelling page and its JSON API. docs/console.md is the manual."""
