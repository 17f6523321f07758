"""What the package writes: files that are never half written, and self-contained pages."""
