"""Loading, running, checking and grading the agents that users write.

loader         executes a file or notebook for its definitions
introspection  infers how to call the classes and functions in it
adapters       trains them through the same interface as the built-in methods
isolation      runs them in a separate process, with time and memory limits
checks         compares their behavior with reference implementations
gradebook      checks every submission of a class, and writes the grades
"""
