"""A store in PostgreSQL, which any number of replicas share."""
