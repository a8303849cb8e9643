"""`snaketd check`: comparison of a student's code with reference implementations."""
