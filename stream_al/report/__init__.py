"""The downtime report and the list of stops, read from the history, and the files that they are saved as."""
