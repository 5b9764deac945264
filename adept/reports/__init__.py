"""Reports that the service and the library both write."""
