"""Worker processes, and limits on threads."""
