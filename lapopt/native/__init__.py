"""Compiled C, cached by content, for the hot loops."""
