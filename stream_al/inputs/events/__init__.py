"""From a parsed message to events, in our own shapes or by the mapping of a source."""
