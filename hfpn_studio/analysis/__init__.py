"""What can be read from a net's behaviour."""
