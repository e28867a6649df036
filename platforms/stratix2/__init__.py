"""The Nios Development Board, Stratix II Edition."""
