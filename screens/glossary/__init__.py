"""The glossary, which opens on top of any screen."""
