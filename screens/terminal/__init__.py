"""Terminal support: colors, character sets, slow connections, buffered keys and signals."""
