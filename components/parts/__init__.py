"""The built-in parts, one to a file. They use nothing that a user's part cannot."""
