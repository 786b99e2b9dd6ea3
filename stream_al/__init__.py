"""Active learning on streams of machine states and feature rows."""
