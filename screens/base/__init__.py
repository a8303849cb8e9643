"""Base classes for the app, screens and dialogs, with the key bindings that they share."""
