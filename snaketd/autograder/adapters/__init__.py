"""Adapters that train a user's class or function through the built-in methods' interface."""
