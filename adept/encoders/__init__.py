"""A frozen base model plus an optional adapter gives token states and pooled vectors."""
