"""The Play screen, and the base class and widgets that other hand-played screens share."""
