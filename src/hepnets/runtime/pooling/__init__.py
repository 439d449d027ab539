"""The schedules of `pool`: for a CPU, for a GPU and for several devices."""
