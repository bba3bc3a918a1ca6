"""Frames in, frames out. A row's value never depends on a later row, outcomes aside."""
