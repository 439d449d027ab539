"""What every package needs: errors, safe files, cores and threads, settings and plugins."""
