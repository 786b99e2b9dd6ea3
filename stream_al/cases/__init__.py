"""Events into cases, and cases into vectors."""
