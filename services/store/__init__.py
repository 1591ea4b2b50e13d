"""Everything that the service keeps: datasets, jobs, results and published rankings."""
