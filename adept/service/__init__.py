"""What the API and the workers share: settings, storage, the queue and the life of a job."""
