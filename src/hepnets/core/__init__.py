"""What every package needs: safe files, cores and threads, settings and plugins."""
