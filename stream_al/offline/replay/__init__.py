"""The engine on a recorded file, whose labels answer its requests."""
