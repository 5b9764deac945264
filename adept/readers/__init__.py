"""Turns users' files into rows, documents and sentences. Nothing here imports torch."""
