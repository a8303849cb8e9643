"""The Textual app."""

import os

# Textual waits for its next frame before it responds to a key, and again after a layout. At the
# default 60 frames per second, that is most of the 50 ms latency budget. The output rate is
# limited separately, in terminal/frame_throttle.py.
os.environ.setdefault("TEXTUAL_FPS", "500")
