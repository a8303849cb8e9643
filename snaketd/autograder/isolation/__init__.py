"""Execution of user code in a separate process. This limits accidents; it is not a sandbox.

Three processes are involved:

    client      the caller: starts the supervisor, and calls functions through it
    supervisor  runs no user code; starts, monitors and kills each worker
    worker      runs the user's code

The supervisor exists because a hung worker cannot detect that the client has exited, and because a
worker forked from the supervisor starts with numpy already imported.
"""
