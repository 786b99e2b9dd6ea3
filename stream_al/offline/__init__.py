"""What runs on files and simulations, and never in the service."""
