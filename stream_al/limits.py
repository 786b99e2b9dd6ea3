"""Bounds on input, so that memory and time stay bounded. docs/reference/limits.md explains them."""

MESSAGE_BYTES = 1_000_000
NESTING = 32
NAME_LENGTH = 256  # Streams, machines, features, categories, classes and labellers.
COMMENT_LENGTH = 2_000
ID_LENGTH = 600  # A stop's id holds two names and a time.
MAGNITUDE = 1e18  # A larger number is a sensor's error code, and counts as missing.

# For each stream:
FEATURES = 2_000
CATEGORIES = 100  # Of one text feature.
COLUMNS = 4_000  # Numeric features and categories together.
MACHINES = 64
PLACES = 128  # In a layout: machines and silent places together.
CLASSES = 100
CAUSES = 500  # A line's classes: its places, and each `place / reason`.
GUESSED_CAUSES = 300  # Above this many, only a label adds a cause. So alarm lists cannot fill the rest.
CODES = 2_000  # Pairs of machine and code whose meaning is learned. The rarest makes room for a new one.
PARTS = 1_000  # In one label.
BULK_CASES = 1_000  # In one correction from the console.
RENAMES = 10  # The latest that can be undone.
ALARMS = 20_000  # Entries of the vendors' alarm lists.
SCHEDULE_ENTRIES = 1_000
CATEGORY_NAMES = 2_000  # The categories of reasons, and the reasons in them.
OPEN_REQUESTS = 1_000
UNANSWERED_CASES = 5_000  # Expired requests that can still take their answer.
ANSWERED_CASES = 1_500  # Labels that can still be corrected, besides those that the model holds.
SHIFT_CASES = 2_000  # A shift that reaches this many ends early.
HELD_RECORDS = 200_000  # Reports that wait for a slower partition.
SAVED_BYTES = 500_000_000  # One record of its saved state, uncompressed.

# For each slot of the service:
EARLY_LABELS = 50_000  # Cases whose labels have come before them.
EARLY_REPEATS = 20  # Labels that wait for one such case.
WAITING_BYTES = 50_000_000  # Sparkplug data that waits for a birth on another partition.
HELD_BYTES = 4_000  # What is kept of a waiting record, in case it must be dead-lettered.

# For each process:
STREAMS = 1_000
METRIC_STREAMS = 250
METRIC_CAUSES = 10  # Of each stream.
HEARTBEAT_SECONDS = 10  # A running service writes some status at least this often.
