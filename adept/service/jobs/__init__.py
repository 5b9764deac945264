"""A job's life: its submission, its lease, its stages and its recovery."""
