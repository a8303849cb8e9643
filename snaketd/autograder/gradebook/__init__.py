"""`snaketd grade`: finding a class's submissions, checking each, and writing the grades."""
