"""CSV, xlsx, JSON Lines and Avro files, read row by row."""
